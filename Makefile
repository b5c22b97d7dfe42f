# A thin front for CMake. Give it options as CMAKE_FLAGS, such as -DCOULOMB_CUDA=OFF.
BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all packages demo bench test install deb clean

all: packages
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

packages:
	@scripts/install-packages

demo: all
	$(BUILD)/examples/water_dynamics client/examples/water1000.xyz

# Needs a GPU, unless BENCH_FLAGS has --backend cpu.
bench: all
	python3 tests/bench/table.py $(BUILD) $(BENCH_FLAGS)

test: all
	ctest --test-dir $(BUILD) --parallel 2 --output-on-failure $(TEST_FLAGS)

install: all
	cmake --install $(BUILD)

deb: all
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
