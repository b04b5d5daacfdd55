# Pass options to pytest in ARGS: `make bench ARGS='-k soccer'`.
.PHONY: bench-continuous bench-dynamics bench-regret bench-storm bench bench-quick bench-long

# A forced BLAS kernel would slow the rivals.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest benches

bench: .venv/rivals
	$(BENCH) $(ARGS)

bench-quick: .venv/rivals
	$(BENCH) -m 'not long and not slow' --benchmark-max-time=0.2 $(ARGS)

bench-long: .venv/rivals
	$(BENCH) -m long $(ARGS)

bench-regret: .venv/rivals
	PYTHONPATH=tests $(BIN)/python benches/regret.py $(ARGS)

bench-continuous: .venv/rivals
	$(BIN)/pip install --quiet --editable '.[bench-deep]'
	OMP_NUM_THREADS=1 PYTHONPATH=tests $(BIN)/python benches/continuous.py $(ARGS)

bench-dynamics: .venv/rivals
	PYTHONPATH=tests $(BIN)/python benches/dynamics.py $(ARGS)

# QVBS is a checkout of github.com/ahartmanns/qcomp.
bench-storm: .venv/rivals
	$(BIN)/python benches/storm_race.py $(QVBS)

# msdm declares torch and julia, and efficient_rl an old Gym, which their R-MAX does not need. What they do need is in the `bench` extra.
.venv/rivals: .venv/built
	$(BIN)/pip install --quiet --editable '.[bench,gymnasium,openspiel,pettingzoo,plot]'
	$(BIN)/pip install --quiet --no-deps msdm==0.11 efficient_rl==1.0.1
	touch $@
