PYTHON ?= python3
BIN := .venv/bin
EXTRAS := gymnasium,openspiel,pettingzoo,plot
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test lint docs pictures dist quick portable

demo: .venv/built
	$(BIN)/rmax learn soccer --discount 0.9 --known-after 10 --steps 3e6 --seed 0 --plot demo.png

test: .venv/tools
	cargo test --locked -p rmax-core
	$(BIN)/pytest $(ARGS)

quick: .venv/tools
	$(BIN)/pytest -m 'not slow' $(ARGS)

portable: .venv/tools
	.ci/portable

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest rmax._core
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps -p rmax-core

docs: .venv/tools
	$(BIN)/mkdocs build --strict

pictures: .venv/tools
	$(BIN)/python docs/images/gains.py
	$(BIN)/python docs/images/by_degree.py
	$(BIN)/python docs/images/race.py
	$(BIN)/python docs/images/mountain_car.py
	$(BIN)/python examples/simpy_fleet.py --figure docs/images/fleet.png
	$(BIN)/python examples/car_park.py --figure docs/images/takings.png
	$(BIN)/python examples/lost_sales.py --figure docs/images/demand.png
	cd docs/images && ../../$(BIN)/$$(grep '^rmax compare' ../adversary.md)
	cd docs/images && sed -n '/^```python/,/^```$$/{/^```/!p;}' ../tutorial.md | ../../$(BIN)/python && rm pump.policy pump.csv

dist: .venv/tools
	rm -rf dist
	$(BIN)/maturin build --release --interpreter $(BIN)/python --out dist
	$(BIN)/maturin sdist --out dist

.venv/made:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	touch $@

.venv/built: .venv/made pyproject.toml $(RUST)
	$(BIN)/pip install --quiet --editable '.[plot]'
	touch $@

.venv/tools: .venv/built
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]' --group test --group lint --group docs --group build
	touch $@

include benches/bench.mk
