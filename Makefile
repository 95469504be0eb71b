# Each target gets what it needs, or says what to install.

# Begins a command line that builds the page.
WITH_PAGE = GRIDROOM_WASM_TOOLCHAIN=$$(scripts/wasm-toolchain) && export GRIDROOM_WASM_TOOLCHAIN &&
NATIVE = --locked --workspace --exclude gridroom-web

.PHONY: run test lint browser

# Serves the planner on loopback, and prints its address.
run:
	@$(WITH_PAGE) cargo run --locked --package gridroom -- serve $(ARGS)

# Runs every test. No GPU is needed.
test: browser
	$(WITH_PAGE) cargo build $(NATIVE) --all-targets && cargo test $(NATIVE)

lint:
	cargo fmt --all --check
	GRIDROOM_WASM_TOOLCHAIN= cargo clippy $(NATIVE) --all-targets -- -D warnings
	$(WITH_PAGE) PATH=$${GRIDROOM_WASM_TOOLCHAIN:+$$GRIDROOM_WASM_TOOLCHAIN/bin:}$$PATH \
		cargo clippy --locked --package gridroom-web --package gridroom-model --target wasm32-unknown-unknown \
		--target-dir target/page -- -D warnings

# chromedriver finds the browser itself, and Debian's package brings Chromium with it.
browser:
	@scripts/need chromedriver chromium-driver
