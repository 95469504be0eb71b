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
	@cargo fuzz --version >/dev/null 2>&1 || { echo 'Run `cargo install cargo-fuzz` first.' >&2; exit 1; }
	scripts/fuzz $(FUZZ_SECONDS)

# Checks the agent for Arm nodes such as the GH200. It needs `rustup target add aarch64-unknown-linux-gnu`.
.PHONY: check-aarch64
check-aarch64:
	@scripts/need aarch64-linux-gnu-gcc crossbuild-essential-arm64
	GRIDROOM_WASM_TOOLCHAIN= CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
		cargo check --locked --package gridroom --target aarch64-unknown-linux-gnu $(ARGS)

# Runs every test. No GPU is needed.
test: browser
	$(WITH_PAGE) cargo build $(NATIVE) --all-targets && cargo test $(NATIVE)

lint:
	cargo fmt --all --check
	GRIDROOM_WASM_TOOLCHAIN= cargo clippy $(NATIVE) --all-targets -- -D warnings
	$(WITH_PAGE) PATH=$${GRIDROOM_WASM_TOOLCHAIN:+$$GRIDROOM_WASM_TOOLCHAIN/bin:}$$PATH \
		cargo clippy --locked --package gridroom-web --package gridroom-model --target wasm32-unknown-unknown \
		--target-dir target/page -- -D warnings

# Times the page in Chromium, and weighs its first load. The page is optimised in every profile.
bench-page: browser
	$(WITH_PAGE) cargo build $(NATIVE) && cargo bench $(NATIVE) --profile dev --bench page

# Takes the picture in the README.
screenshot: browser
	$(WITH_PAGE) cargo build $(NATIVE) --bins --examples && target/debug/examples/screenshot docs/planner.png

# A tarball in dist/ to copy to a cluster.
dist:
	scripts/dist

# The crates, with the page ready-made, in target/package/.
package:
	scripts/package

check-install:
	scripts/check-install

# chromedriver finds the browser itself, and Debian's package brings Chromium with it.
browser:
	@scripts/need chromedriver chromium-driver
