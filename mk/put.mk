BENCH_TARGETS += bench-put

.PHONY: bench-put
bench-put: build/hfilekit
	go run ./bench/put
