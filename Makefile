# `make lab` and `make test` do all their own set-up. They need Go, and for what
# is not on PATH already, one of micromamba, mamba and conda.

.DEFAULT_GOAL := build
.PHONY: build setup lab test unit golden curve fuzz bench gpu-build gpu-test gpu-bench lint pin notebooks dist wheel clean

has = $(shell command -v $(1) 2>/dev/null)
CONDA ?= $(or $(call has,micromamba),$(call has,mamba),$(call has,conda),$(MAMBA_EXE),$(CONDA_EXE))

# conda-forge has Triton for this platform alone, and an environment's file cannot say so.
triton := $(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),triton)

# Each of these names the environment to make, or is empty if PATH has the tools.
modules := jupyterlab jupyter_kernel_test nbconvert papermill ipykernel numpy ml_dtypes safetensors psutil threadpoolctl \
	pytest torch distributed pip $(triton)
probe := import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))
tools := .env/tools/ready
jupyter := $(if $(call has,jupyter-lab),,$(tools))
peers := $(shell python -c '$(probe)' $(modules) 2>/dev/null || echo $(tools))
linters := $(if $(and $(call has,golangci-lint),$(call has,ruff),$(call has,mypy)),,$(tools))
cuda := $(if $(or $(CUDA_HOME),$(call has,nvcc)),,$(and $(filter Linux,$(shell uname)),$(CONDA),.env/cuda/ready))

# $(call using,X) starts a command line that finds the tools of X and the CUDA toolkit.
using = PATH="$(if $(1),$(CURDIR)/.env/tools/bin:)$(if $(cuda),$(CURDIR)/.env/cuda/bin:)$$PATH" \
	$(if $(cuda),CUDA_HOME="$(CURDIR)/.env/cuda")

# $(call holding,X) lists the packages that have a test function whose name starts with X.
holding = $(sort $(dir $(shell grep -rl --include '*_test.go' --exclude-dir .env '^func $(1)' .)))

build:
	@command -v go >/dev/null || { echo "Go is not on PATH; get it from https://go.dev/dl"; exit 1; }
	CGO_ENABLED=$(if $(TAGS),1,0) go build -tags "$(TAGS)" -o bin/ ./cmd/ulplab

lab: build $(jupyter)
	@$(if $(cuda),$(MAKE) -s $(cuda) || echo "Going on without the CUDA compiler; only %%cuda and %sass need it.")
	bin/ulplab install $(if $(cuda),--env CUDA_HOME="$(CURDIR)/.env/cuda")
	$(call using,$(jupyter)) bin/ulplab lab notebooks/tour.ipynb $(LABFLAGS)

# Renews the outputs of the notebooks. They run in a scratch folder, so that no earlier run shows in them.
notebooks: build $(cuda)
	@scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && for notebook in $(or $(NOTEBOOKS),notebooks/*.ipynb); do \
		cp $$notebook $$scratch && $(using) bin/ulplab run -q $$scratch/$${notebook##*/} -o $$notebook || exit; done

setup: $(peers) $(linters) $(cuda)

test: unit golden curve

unit: $(peers) $(cuda)
	@$(if $(or $(call has,chromium),$(call has,chromium-browser),$(call has,google-chrome)),,\
		echo "Chromium is not on PATH, so the tests in a browser will be skipped; on Debian: apt install chromium")
	$(call using,$(peers)) go test -timeout 15m ./...
	cd internal/asmgen && go test ./a64

# The same bits on each build, vector path and number of cores.
golden_test = go test -count 1 -vet off -run '^TestGolden' $(1) $(call holding,TestGolden)
arm64_root := /usr/aarch64-linux-gnu
golden: $(cuda)
	$(using) ULPLAB_SIMD=portable GOMAXPROCS=1 $(golden_test)
ifeq ($(shell go env GOARCH 2>/dev/null),amd64)
	$(using) GOAMD64=v1 ULPLAB_SIMD=avx2 $(golden_test)
	$(using) GOAMD64=v3 $(golden_test)
	$(using) GOAMD64=v3 ULPLAB_SIMD=portable $(golden_test)
	$(if $(and $(call has,qemu-aarch64),$(wildcard $(arm64_root)/lib/libc.so.6)),\
		GOARCH=arm64 CGO_ENABLED=0 QEMU_LD_PREFIX=$(arm64_root) $(call golden_test,-short -exec qemu-aarch64),\
		@echo "qemu or its C library is absent, so arm64 is not checked; on Debian: apt install qemu-user libc6-arm64-cross")
endif

# The protocol tests again over libzmq, and Jupyter's clients over CURVE.
czmq := $(shell pkg-config --exists libczmq 2>/dev/null && echo czmq4)
curve: $(peers)
	$(if $(czmq),$(call using,$(peers)) go test -tags czmq4 ./kernel && \
		$(call using,$(peers)) go test -tags czmq4 -run TestJupyterClients ./internal/acceptance,\
		@echo "libczmq is not installed, so CURVE is not checked; on Debian: apt install libczmq-dev")

# Each target in turn. What it finds lands in its package's testdata/fuzz, and is a test from then on.
FUZZTIME ?= 2m
fuzz: $(cuda)
	@failed=; for found in $$(grep -ro --include '*_test.go' --exclude-dir .env '^func Fuzz[A-Za-z0-9]*' . | sed 's/func //' | sort); do \
		package=$${found%/*} target=$${found##*:}; echo "$$package $$target"; \
		$(using) go test -timeout 0 -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10s $$package || \
			failed="$$failed $$package:$$target"; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

# One package at a time, so that each benchmark and its peer have all the cores.
bench: $(peers) $(cuda)
	$(call using,$(peers)) go test -p 1 -timeout 30m -run '^$$' -bench Target -benchtime 1x $(call holding,BenchmarkTarget)

# What needs a real GPU is in one static program. Where there is no Go, these use a copy of it in bin/.
gpu_tests := bin/ulplab-gpu-tests
gpu-build:
	$(if $(call has,go),CGO_ENABLED=0 go test -c -trimpath -ldflags '-s -w' -o $(gpu_tests) ./cuda/internal/gputest,\
		@test -x $(gpu_tests) || { echo "Go is not on PATH; run make gpu-build where it is, and copy $(gpu_tests) here"; exit 1; })

gpu-test: gpu-build
	$(gpu_tests) -gpu -test.v -test.timeout 20m

gpu-bench: gpu-build
	$(gpu_tests) -gpu -test.run '^$$' -test.bench . -test.benchtime 1x -test.timeout 20m

lint: $(linters)
	go vet ./...
	GOARCH=arm64 go vet $(sort $(dir $(shell find cuda numeric -name '*_arm64.s' | sed 's|^|./|')))
	$(call using,$(linters)) golangci-lint run ./...
	$(if $(czmq),$(call using,$(linters)) golangci-lint run --build-tags czmq4 ./kernel/...)
	cd internal/asmgen && go vet ./... && $(call using,$(linters)) golangci-lint run ./...
	$(call using,$(linters)) ruff check .
	$(call using,$(linters)) ruff format --check .
	$(call using,$(linters)) mypy

# Adds to the files in api all that there is now, which a release then promises.
pin: $(peers) $(cuda)
	$(call using,$(peers)) go test -count 1 -run 'AsPromised|GoAPI' ./internal/testenv/promise ./internal/cli ./internal/acceptance ./magics -pin

dist:
	go run ./internal/dist

# One for each platform of dist, or for those named, as in make wheel PLATFORMS=linux-amd64.
wheel:
	go run ./internal/dist -wheel $(PLATFORMS)

clean:
	rm -rf bin dist .env

.env/tools/ready: environment.yml
	$(create)
	$(if $(triton),"$(CONDA)" install --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels -c conda-forge triton=3.6 cuda-version=13.2)
	@touch $@
.env/cuda/ready: environment-cuda.yml
	$(create)
	@touch $@

define create
@test -n "$(CONDA)" || { \
	echo "This needs Jupyter and other tools from conda-forge, but none of micromamba, mamba and conda is on PATH."; \
	echo "Get one from https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; \
	echo "or https://conda-forge.org/download, and run make again."; \
	echo "With Go alone: go run ./cmd/ulplab run notebooks/tour.ipynb -o tour.html"; exit 1; }
rm -rf $(@D)
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet --prefix "$(CURDIR)/$(@D)" --file $<
endef
