.PHONY: bench-e2e

bench-e2e: build stock-scheduler ## Compare whole scheduler processes on the embedded control plane (SEED; half an hour, 14 GiB)
	go run ./test/benchmark/endtoend $(if $(SEED),-seed $(SEED)) $(BENCH_E2E_FLAGS)
