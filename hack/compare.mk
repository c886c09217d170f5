.PHONY: compare

# SEED alone plays that one seed. The seeds of lost-work run one at a time, so it has fewer.
SEEDS ?= $(if $(SEED),1,$(if $(filter lost-work,$(MODE)),5,30))

compare: build stock-scheduler ## Play the same scripts to Rescheduler and the stock scheduler (MODE, SEED, SEEDS, COMPARE_FLAGS)
	go build -o bin/compare-schedulers ./test/compare
	@bin/compare-schedulers $(if $(MODE),-mode $(MODE)) $(if $(SEED),-seed $(SEED)) -seeds $(SEEDS) $(COMPARE_FLAGS)
