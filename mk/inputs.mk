BENCH_TARGETS += bench-parquet

.PHONY: bench-parquet
bench-parquet: build/hfilekit
	go run ./bench/parquet
