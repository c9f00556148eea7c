IS_SUPPORTED = -c 'import sys; sys.exit(sys.version_info < (3, 14))'
# The version in .python-version comes first, because every extra has wheels for it.
CANDIDATES = python$(shell cat .python-version) python3 python python3.15
PYTHON ?= $(shell for name in $(CANDIDATES); do $$name $(IS_SUPPORTED) 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo leaderboard test test-encoders lint bench gpu reports

demo: $(VENV)/.has-movies
	$(BIN)/mda leaderboard --dataset movies --methods source-only,msda,msda-tr,dnfc,gmsda,l21-sra,msda-st $(ARGS)

leaderboard: $(VENV)/.has-movies
	$(BIN)/mda leaderboard $(ARGS)

# Idle BLAS threads would otherwise spin, and take the cores from the other workers.
test: $(VENV)/.has-test
	OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n auto $(ARGS)

test-encoders: $(VENV)/.has-test $(VENV)/.has-encoders
	MDA_REQUIRE_ENCODERS=1 $(BIN)/pytest tests/features/test_encoders_extra.py $(ARGS)

lint: $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.has-test
	$(BIN)/pytest benchmarks $(ARGS)

# With PYTEST set, it runs in an existing environment, such as a CUDA image's.
gpu: $(if $(PYTEST),,$(VENV)/.has-test)
	$(or $(PYTEST),$(BIN)/pytest) tests/linalg/test_gpu.py benchmarks --device=cuda --record=reports/gpu/README.md $(ARGS)

CLOSED_FORM = source-only,msda,msda-tr,dnfc,gmsda,l21-sra,instance-wise,hhtl,msda-st
LEADING = source-only,msda,msda-tr,dnfc,msda-st
REPORT_amazon =
REPORT_amazon-transductive = --methods $(LEADING) --protocol transductive
REPORT_amazon-reverse = --methods $(LEADING) --select reverse
REPORT_amazon-en-zh = --dataset amazon-en-zh --methods hhtl,hhtl-instance-wise,raw-map,msda-cca,dae-fusion,bilingual-ae
REPORT_suite = --dataset suite --protocol all-rows --terms 1000 --source-rows 1200 --methods $(CLOSED_FORM),sda,dann,skada
REPORT_amazon-text = --dataset amazon-text --protocol all-rows --encoder intfloat/e5-small-v2 --methods $(LEADING)
REPORT_webis-cls = --dataset webis-cls --encoder FacebookAI/xlm-roberta-base --methods $(LEADING)
REPORT_amazon-multi-source = --methods source-only,em,bbse,msda,msda-tr,msda-st --pairs leave-one-out
REPORT_natural = --dataset natural --terms 1000 --source-rows 1000 --methods $(CLOSED_FORM),sda,dann,peers --pairs '$(NATURAL_PAIRS)'
# Three pairs of each dataset: the first domains in alphabetical order, each to the next.
# emotion and short-spam are not listed, so they run both of their pairs.
NATURAL_PAIRS = alberta-floods:boston-bombings,boston-bombings:oklahoma-tornado,oklahoma-tornado:queensland-floods, \
    australia-bushfire:boston-bombings,boston-bombings:colorado-wildfires,colorado-wildfires:queensland-floods, \
    batch1:batch2,batch2:batch3,batch3:batch4, \
    cleveland:hungarian,hungarian:switzerland,switzerland:va, \
    bitcoin:opencv,opencv:react,react:tensorflow, \
    general:hyperbole,hyperbole:rhetorical-questions,rhetorical-questions:general

reports: report-amazon report-amazon-transductive report-amazon-reverse report-amazon-multi-source report-amazon-en-zh report-natural report-suite report-amazon-text report-webis-cls report-shift report-selection

report-shift: $(VENV)/.has-movies $(VENV)/.has-encoders
	$(BIN)/python -m benchmarks.reports.shift

report-selection: $(VENV)/.has-movies
	$(BIN)/python -m benchmarks.reports.selection

report-natural report-suite: $(VENV)/.has-skada
report-amazon-text report-webis-cls: $(VENV)/.has-encoders

report-%: $(VENV)/.has-movies
	$(BIN)/mda leaderboard $(REPORT_$*) --out results/$* $(ARGS)
	$(BIN)/python benchmarks/reports/publish.py results/$* reports/$*

# One stamp for each extra that is installed.
$(VENV)/.has-%: setup.cfg pyproject.toml
	@test -x $(BIN)/pip || $(or $(PYTHON),false) $(IS_SUPPORTED) || { echo "Python 3.14 or later is required. Install it, or run make PYTHON=/path/to/python."; exit 1; }
	test -x $(BIN)/pip || $(or $(PYTHON),false) -m venv $(VENV)
	@$(BIN)/python $(IS_SUPPORTED) || { echo "$(VENV) has a Python older than 3.14. Delete it, and run make again."; exit 1; }
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
