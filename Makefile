# `make help` lists the targets. CMake does the building.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
SETUP := sh scripts/setup.sh
PYTHON := .venv/bin/python
PIP := $(PYTHON) -m pip install --quiet --disable-pip-version-check
llvm_tool = $(shell command -v $(1)-14 || echo .venv/bin/$(1))

C_FILES = $(shell find src tests python include examples -name '*.[ch]')
# The firmware example compiles only for Cortex-M. For the fuzzer, clang-tidy takes a test's flags.
FILES = $(filter-out examples/firmware/%,$(filter %.c,$(C_FILES)))

# A sanitizer's report must not pass for exit status 1 or 2. On Linux, older sanitizer runtimes
# crash at random in position-independent programs.
SANITIZER_ENV := ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1 \
                 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
SANITIZER_LINK := $(if $(filter Linux,$(shell uname)),-DCMAKE_EXE_LINKER_FLAGS=-no-pie)

configure = cmake -S . -B build/$(1) -G Ninja -Wno-dev $(2) >/dev/null
STRICT := -DOXL_WERROR=ON -DOXL_TESTS=ON
RELEASE := -DOXL_PROGRAM_FOLDER="$(CURDIR)/build"
WITH_PYTHON := -DOXL_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(PYTHON)"
# One more than there are cores, since some tests wait.
PYTEST := $(PYTHON) -m pytest -q --numprocesses $(shell expr $(JOBS) + 1) --maxprocesses 8 --dist loadfile
CTEST := --parallel $(JOBS) --output-on-failure --no-tests=error

WASM_OPTIONS = $(if $(shell command -v ccache),-DCMAKE_C_COMPILER_LAUNCHER=ccache)
# Debian's emcc needs its own packages, whichever Node runs it.
DEBIAN_NODE := NODE_PATH=/usr/share/nodejs

.NOTPARALLEL:
.PHONY: site test-site test-threads
.PHONY: distribution install deb test-packages
.PHONY: test-firmware firmware-sizes
.PHONY: all run test setup setup-test help clean format bench lint lint-format lint-python \
        lint-layers lint-web tidy configure-sanitized build-strict test-c test-e2e test-sanitized \
        screenshots operator-table bench-page test-web test-arm test-reduced test-apple test-models bench-quantize

all: ## Build an optimized build/onnxlab, and install nothing on the system
	@$(SETUP) check build
	@$(call configure,release,$(RELEASE) -DOXL_PYTHON=OFF)
	@cmake --build build/release --parallel $(JOBS) --target onnxlab

run: setup all ## Install what is missing, build, and open the workbench
	build/onnxlab open $(ARGS)

distribution: ## Build the program, the libraries, the man page and the completions
	@$(SETUP) check build page
	@$(call configure,release,$(RELEASE))
	@cmake --build build/release --parallel $(JOBS)

install: distribution ## Install all that under PREFIX, which is /usr/local unless given
	cmake --install build/release --prefix "$(PREFIX)"

deb: ## Make build/onnxlab_VERSION_ARCH.deb; needs Debian or Ubuntu
	@$(SETUP) install build page deb
	@$(MAKE) --no-print-directory distribution
	cpack --config build/release/CPackConfig.cmake

test: lint test-c test-e2e test-sanitized test-web ## Install what is missing, and run every check
	@echo "All checks passed."

setup: ## Install what building takes
	@$(SETUP) install build page

.PHONY: setup-python
setup-python: ## Install Python with ONNX Runtime, onnx and NumPy into .venv
	@$(SETUP) install python

setup-test: ## Install what the checks take
	@$(SETUP) install build page python test

lint: lint-layers lint-format lint-python lint-web tidy ## Formatting, linters, types and layers

lint-layers: setup-test
	$(PYTHON) scripts/check_layers.py

lint-format: setup-test
	@echo clang-format
	@$(call llvm_tool,clang-format) --dry-run --Werror $(C_FILES)

lint-python: setup-test
	$(PYTHON) -m ruff format --check --quiet
	$(PYTHON) -m ruff check --quiet
	$(PYTHON) -m mypy

# Building the program also installs the page's packages, with `npm ci`.
lint-web: build-strict
	cd web && npm run --silent lint && npm run --silent typecheck

tidy: configure-sanitized ## Run clang-tidy; FILES="a.c b.c" picks the files
	@$(PYTHON) scripts/tidy.py $(call llvm_tool,clang-tidy) build/sanitized $(JOBS) $(FILES)

format: setup-test ## Rewrite the code in the house format
	@$(call llvm_tool,clang-format) -i $(C_FILES)
	$(PYTHON) -m ruff check --quiet --select I --fix
	$(PYTHON) -m ruff format --quiet
	if [ -d web/node_modules ]; then cd web && npm run --silent format >/dev/null; fi

build-strict: setup-test
	@$(call configure,release,$(RELEASE) $(STRICT) $(WITH_PYTHON))
	cmake --build build/release --parallel $(JOBS)

configure-sanitized: setup-test
	@$(call configure,sanitized,$(STRICT) $(WITH_PYTHON) \
	  -DCMAKE_C_COMPILER=clang -DOXL_SANITIZE=ON $(SANITIZER_LINK))

test-c: build-strict ## The C tests, built with warnings as errors
	ctest --test-dir build/release $(CTEST)

test-e2e: build-strict ## The end-to-end tests; ARGS go to pytest
	$(PYTEST) $(ARGS)

# Not two or five, which would always skip the same option or instruction set.
THINNING := 3
test-sanitized: configure-sanitized ## The C and quick end-to-end tests under ASan and UBSan; THINNING=1 takes every case
	cmake --build build/sanitized --parallel $(JOBS)
	$(SANITIZER_ENV) ctest --test-dir build/sanitized $(CTEST)
	$(SANITIZER_ENV) ONNXLAB_BINARY=build/sanitized/onnxlab ONNXLAB_THINNING=$(THINNING) \
	  $(PYTEST) -m "not slow" $(ARGS)

# The C tests get a processor without the dot product, and the others one that runs both sets.
ARM_TESTS := backend_suite operators random_graphs vision convolution_chains attention \
             exported_attention decoders float16 maths quantized quantized_runtime quantized_lstm
test-arm: ## Cross-compile for 64-bit Arm and test under qemu; needs Debian
	@$(SETUP) install build python arm
	@sh scripts/arm_sysroot.sh build/arm-root
	@$(call configure,arm,$(STRICT) -DOXL_PAGE=OFF -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake)
	cmake --build build/arm --parallel $(JOBS)
	QEMU_CPU=cortex-a53 ctest --test-dir build/arm $(CTEST)
	QEMU_CPU=neoverse-n1 ONNXLAB_BINARY=build/arm/emulated $(PYTEST) -m "not slow" \
	  $(ARM_TESTS:%=tests/e2e/test_%.py) $(ARGS)

test-firmware: build-strict ## Bundles for Cortex-M under qemu; installs the cross tools
	@$(SETUP) install firmware
	$(PYTEST) --dist load tests/firmware $(ARGS)

firmware-sizes: ## Measure the kernels for Cortex-M again, for the report of `compile`
	@$(SETUP) install python firmware
	$(PYTHON) scripts/measure_cortex_m.py src/emit/cortex_m_sizes.inc

.PHONY: test-bundles
test-bundles: build-strict ## Build and run the bundles of the backend tests and shared models; needs Debian
	@$(SETUP) install arm bundles
	$(PYTHON) -m pytest -q --numprocesses $(JOBS) tests/bundles $(ARGS)

test-reduced: build-strict ## Build a dozen reduced runtimes, and compare them with the full one
	$(PYTHON) -m pytest -q tests/reduced $(ARGS)

test-packages: deb wheel ## Try the packages, the man page and the completions outside the checkout
	@$(SETUP) install python shells
	$(PYTHON) -m pytest -q tests/packages $(ARGS)

# Older runtimes of the sanitizer crash where addresses are very random.
THREAD_TESTS := test_stress test_host test_onnxifi test_foxi test_threads
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
test-threads: ## Concurrent runs, timeouts, cancellations and releases under ThreadSanitizer
	@$(SETUP) install build threads
	@$(call configure,threads,$(STRICT) -DCMAKE_C_COMPILER=clang -DOXL_SANITIZE_THREADS=ON \
	  -DOXL_PAGE=OFF $(SANITIZER_LINK))
	cmake --build build/threads --parallel $(JOBS) --target $(THREAD_TESTS)
	for test in $(THREAD_TESTS); do \
	  TSAN_OPTIONS=halt_on_error=1 $(FIXED_ADDRESSES) build/threads/$$test $(ARGS) || exit 1; done

.PHONY: fuzz
fuzz: setup-test all ## Fuzz under ASan and UBSan; ARGS="run onnx --minutes 20" picks what and how long
	@$(call configure,fuzz,-DCMAKE_C_COMPILER=clang -DOXL_SANITIZE=ON -DOXL_FUZZ=ON $(SANITIZER_LINK))
	cmake --build build/fuzz --parallel $(JOBS) --target fuzzer
	$(PYTHON) tests/fuzz/run.py $(ARGS)

.PHONY: coverage
COUNTING := LLVM_PROFILE_FILE="$(CURDIR)/build/coverage/counts/%4m" ONNXLAB_BINARY=build/coverage/onnxlab
coverage: setup-test ## Which lines of src/ the C and end-to-end tests run
	@$(SETUP) install coverage
	@$(call configure,coverage,$(STRICT) $(WITH_PYTHON) -DCMAKE_C_COMPILER=clang -DOXL_COVERAGE=ON)
	cmake --build build/coverage --parallel $(JOBS)
	rm -rf build/coverage/counts
	$(COUNTING) ctest --test-dir build/coverage $(CTEST)
	$(COUNTING) $(PYTEST)
	$(PYTHON) scripts/report_coverage.py build/coverage

test-apple: build-strict ## Build an XCFramework, and look into it with LLVM's tools
	@$(SETUP) install apple
	$(PYTHON) -m pytest -q tests/apple $(ARGS)

test-web: build-strict ## The workbench in Chromium
	cd web && npm test --silent

site: ## Build the workbench as a static site in build/site; installs Emscripten if need be
	@$(SETUP) install site page
	@sh scripts/wasm_sources.sh build/wasm-sources
	@sh scripts/emscripten.sh emcmake $(call configure,wasm,$(WASM_OPTIONS))
	$(DEBIAN_NODE) cmake --build build/wasm --parallel $(JOBS)
	@cmake -DMODULES=build/wasm -DOUTPUT=build/site -P cmake/site.cmake

# Node runs the module's objects behind a command line, with each set of kernels that was built.
test-site: setup-test all site ## The static site in Chromium, and the backend tests on WebAssembly
	$(DEBIAN_NODE) cmake --build build/wasm --parallel $(JOBS) --target node
	for program in build/wasm/onnxlab*-node; do \
	  ONNXLAB_BINARY=$$program $(PYTHON) -m pytest -q tests/e2e/test_backend_suite.py \
	    -k "every_folder or broken_other_tools" || exit; \
	done
	cd web && npm run --silent test-site

.PHONY: practice
practice: setup all setup-python ## Write small models for the how-to pages into build/practice
	@$(PYTHON) tests/e2e/readers_files.py build/practice

screenshots: setup all ## Take the pictures in docs/images again
	cd web && npm run --silent screenshots

operator-table: setup all ## Rewrite docs/operators.md from the operators that are built in
	@$(SETUP) install python
	$(PYTHON) scripts/make_operator_table.py build/onnxlab docs/operators.md

test-models: setup all ## Trained models against ONNX Runtime; downloads about 250 MB
	@$(SETUP) install python
	$(PIP) -r scripts/requirements-models.txt
	$(PYTHON) -m pytest -q tests/trained $(ARGS)

.PHONY: python wheel
python: setup ## Build the Python package for PYTHONPATH=build/python, as the tests use it
	@$(SETUP) install python
	@$(call configure,release,$(RELEASE) $(WITH_PYTHON))
	@cmake --build build/release --parallel $(JOBS) --target onnxlab python_extension

wheel: ## Make build/onnxlab-VERSION-*.whl, with all the libraries that it needs
	@$(SETUP) install build page wheel
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) sh scripts/make_wheel.sh build

bench: python ## Time models beside ONNX Runtime, OpenVINO and LiteRT; ARGS=--help tells more
	$(PIP) -r scripts/requirements-models.txt
	$(PIP) --no-deps -r scripts/requirements-bench.txt
	$(if $(findstring growth,$(ARGS)),@cmake --build build/release --target onnxlab_shared)
	$(if $(findstring browser,$(ARGS)),@$(MAKE) --no-print-directory site)
	$(if $(findstring page,$(ARGS))$(findstring browser,$(ARGS)),$(PIP) --upgrade -r scripts/requirements-page.txt)
	$(PYTHON) bench/run.py $(ARGS)

bench-quantize: ## Quantize trained models beside ONNX Runtime; downloads about 300 MB
	@$(MAKE) --no-print-directory bench ARGS="--only quantize $(ARGS)"

bench-page: ## Time the workbench beside Netron, in Chromium; about 3 minutes
	@$(MAKE) --no-print-directory bench ARGS="--only page $(ARGS)"

clean: ## Remove build/
	rm -rf build

help:
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile
