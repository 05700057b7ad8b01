# A thin front for the CMake presets.
JOBS ?= $(shell nproc)
# The commit that `make bench` compares with: the last release.
BASE ?= a2131cf
# The folder that will serve a release's tarball, for its krew manifest.
URL ?= .

.PHONY: all demo programs test bench lint sanitized sanitize fuzz package release test-release clean

all: build/build.ninja
	cmake --build build -j $(JOBS) --target berth

build/build.ninja:
	scripts/setup build
	cmake --preset release

demo: all
	@echo
	build/berth schedule -f examples/demo || test $$? -eq 1

# What the tests take from conda-forge. They get it by themselves too.
programs:
	scripts/kubernetes --all
	scripts/helm

test:
	scripts/setup build test
	$(MAKE) all
	cmake --build build -j $(JOBS) --target unit_tests berth_with_licences
	ctest --test-dir build -j $(JOBS) --output-on-failure; status=$$?; \
	  scripts/skipped.py build/Testing/Temporary/LastTest.log && exit $$status

bench:
	scripts/setup build test
	$(MAKE) all build/$(BASE)/build/berth
	cmake --build build -j $(JOBS) --target dense_pass
	build/dense_pass
	KUBEBUILDER_ASSETS="$${KUBEBUILDER_ASSETS:-$$(scripts/kubernetes)}" bench/ratios.py build/berth
	bench/compare.py build/berth build/$(BASE)/build/berth
	bench/growth.py build/berth

build/%/build/berth:
	mkdir -p build/$*
	git archive $* | tar -x -C build/$*
	$(MAKE) -C build/$* all

lint: build/build.ninja
	scripts/setup lint
	scripts/lint

sanitized:
	cmake --preset asan
	cmake --build build-asan -j $(JOBS) --target unit_tests

sanitize: sanitized
	ctest --test-dir build-asan -j $(JOBS) --output-on-failure -L unit

fuzz:
	scripts/fuzz

package: all
	scripts/setup package
	cd build && cpack

release: package
	scripts/setup release
	cmake --build build -j $(JOBS) --target standalone
	packaging/release.py build --url '$(URL)'

# The tarball in a root of its own, and then the suites that depend most on its libraries.
test-release: release
	scripts/setup test
	/usr/bin/python3 -m pytest -q tests/release
	BERTH=$(CURDIR)/build/packaging/standalone/berth /usr/bin/python3 -m pytest -q \
	  tests/e2e/test_input.py tests/e2e/test_kube_client.py

clean:
	rm -rf build build-asan build-tsan build-fuzz build-try
