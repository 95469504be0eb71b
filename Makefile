# Each target gets what it needs, or says what to install.

# Begins a command line that builds the page.
WITH_PAGE = GRIDROOM_WASM_TOOLCHAIN=$$(scripts/wasm-toolchain) && export GRIDROOM_WASM_TOOLCHAIN &&
NATIVE = --locked --workspace --exclude gridroom-web --features gridroom-model/schema

.PHONY: run test lint bench-page screenshot dist package check-install browser

# Serves the planner on loopback, and prints its address.
run:
	@$(WITH_PAGE) cargo run --locked --package gridroom -- serve $(ARGS)

# Writes docs/schemas/ from the types.
.PHONY: schemas
schemas:
	GRIDROOM_WRITE_SCHEMAS=1 cargo test --locked --package gridroom-model --features schema --test formats published

# Fuzzes each reader for so long.
FUZZ_SECONDS = 60
.PHONY: fuzz
fuzz:
	@scripts/need c++ g++
	@cargo fuzz --version >/dev/null 2>&1 || { echo 'Run `cargo install --locked cargo-fuzz` first.' >&2; exit 1; }
	scripts/fuzz $(FUZZ_SECONDS)

# Runs every test. No GPU is needed.
test: browser
	@scripts/need python3 python3
	$(WITH_PAGE) cargo build $(NATIVE) --all-targets && cargo test $(NATIVE)
	@$(MAKE) --no-print-directory test-python

lint: lint-python
	cargo fmt --all --check
	GRIDROOM_WASM_TOOLCHAIN= cargo clippy $(NATIVE) --all-targets -- -D warnings
	$(WITH_PAGE) PATH=$${GRIDROOM_WASM_TOOLCHAIN:+$$GRIDROOM_WASM_TOOLCHAIN/bin:}$$PATH \
		cargo clippy --locked --package gridroom-web --package gridroom-model --target wasm32-unknown-unknown \
		--target-dir target/page -- -D warnings

# Times the page in Chromium, and weighs its first load. The page is optimised in every profile.
bench-page: browser
	$(WITH_PAGE) cargo build $(NATIVE) && cargo bench $(NATIVE) --profile dev --bench page

PYTHON_TOOLS = $(CURDIR)/target/python/tools/bin
# Builds the wheel into the folder $(1), with the options $(2), and installs it among the tools.
INSTALL_WHEEL = rm -f $(1)/gridroom-*.whl && \
	$(PYTHON_TOOLS)/maturin build --manifest-path python/Cargo.toml --out $(1) $(2) && \
	$(PYTHON_TOOLS)/pip install --quiet --disable-pip-version-check --force-reinstall $(1)/gridroom-*.whl

.PHONY: python-tools wheel test-python lint-python bench-python check-python-install
python-tools:
	@scripts/python-tools

# The Python package, in dist/. Zig's linker makes it run on a cluster's older glibc.
wheel: python-tools
	$(PYTHON_TOOLS)/pip install --quiet --disable-pip-version-check 'maturin[zig]'
	PATH=$(PYTHON_TOOLS):$$PATH && $(call INSTALL_WHEEL,dist,--release --zig --compatibility manylinux_2_28)

# Its tests compare it with the command, which `make test` has built.
test-python: python-tools
	$(call INSTALL_WHEEL,target/python)
	GRIDROOM=$${CARGO_TARGET_DIR:-$(CURDIR)/target}/debug/gridroom $(PYTHON_TOOLS)/pytest --quiet python/tests

lint-python: START_UP = ../agent/src/node/record/sitecustomize.py
lint-python: python-tools
	cd python && $(PYTHON_TOOLS)/ruff check . $(START_UP) && $(PYTHON_TOOLS)/ruff format --check . $(START_UP) && \
		$(PYTHON_TOOLS)/mypy && $(PYTHON_TOOLS)/mypy $(START_UP)
	cargo clippy --locked --package gridroom-python --features extension -- -D warnings

# Run as a file in python/, it would find the source there and not the wheel.
bench-python: wheel
	$(PYTHON_TOOLS)/python -I python/bench.py

check-python-install: wheel
	scripts/check-python-install

# Takes the picture in the README.
screenshot: browser
	$(WITH_PAGE) cargo build $(NATIVE) --bins --examples && target/debug/examples/screenshot docs/planner.png

# A tarball in dist/ to copy to a cluster. For GH200 nodes, add MACHINE=aarch64.
dist:
	scripts/dist $(MACHINE)

# The crates, with the page ready-made, in target/package/.
package:
	scripts/package

check-install:
	scripts/check-install

# chromedriver finds the browser itself, and Debian's package brings Chromium with it.
browser:
	@scripts/need chromedriver chromium-driver
