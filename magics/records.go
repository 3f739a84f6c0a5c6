package magics

func records() family {
	return family{title: "Records and publishing", magics: []magic{{
		name:    "%save",
		summary: "save values as a run, with their provenance",
		help: "It writes a new directory `<notebook>.results/NAME/<run id>/`, or `results/NAME/<run id>/` without a notebook. " +
			"A matrix becomes an npy file, a magic's result keeps its tables and plots, and other values go into `values.json`. " +
			"With them go the cells that led here, the digests of inputs, and the state of the machine and of git.\n\n" +
			"An experiment needs no `%save`: give it `--save NAME`.",
		examples: []string{"A, B = fixture(\"random\", m=8, n=8, k=8)\nC = A @ B\n%save product C sum(C, \"exact\")"},
		command:  saveCommand{},
	}, {
		name:    "%results",
		summary: "list saved runs, or show one",
		help: "It looks beside the notebook, or in the folders given. `--where` takes a gjson path into `metadata.json`, " +
			"alone or compared with a value by `==`, `!=`, `<`, `<=`, `>`, `>=` or `~` (contains).\n\n" +
			"A run is named by its directory, by the start of its id, or by its name, which means the newest.",
		examples: []string{
			"%compare --sizes 8 --save small\n%results",
			"%results --where kind==compare --where config.shapes.#.K>=8 --select config.seed,git.commit",
			"%results show small",
		},
		command: resultsCommand{},
		local:   true,
	}, {
		name:    "%replay",
		summary: "rerun a saved run in a fresh process, and say whether the bits match",
		help: "It runs the cells that led to the run, user kernels included, saves a new run, and lists what in the environment has changed. " +
			"Other files and runs that those cells write are thrown away.\n\n" +
			"A record is code, so it is shown first. On a terminal you are asked; anywhere else, give `--yes`. " +
			"A run of Matmul-Inspector's holds only settings, and is replayed without asking: on the emulator, and untimed, if there is no GPU.\n\n" +
			"As a subcommand it exits with 1 if the bits differ.",
		examples: []string{"%compare --sizes 8 --save small\n%replay small --dry-run"},
		command:  replayCommand{},
	}, {
		name:    "%verify",
		summary: "check runs against their digests, or a notebook against a rerun",
		help: "For a run it checks every file, and runs nothing.\n\n" +
			"`ulplab verify NOTEBOOK` reruns the cells and confirms each recorded result bit for bit, timings, addresses and run ids aside. " +
			"It leaves no files behind, and exits with 1 at the first cell that differs. A cell tagged `skip-verify` is run but not compared. " +
			"In a cell, a notebook is not rerun: only the runs that it names are checked.",
		examples: []string{"%compare --sizes 8 --save small\n%verify small"},
		command:  verifyCommand{},
		local:    true,
	}, {
		name:    "%hardware",
		summary: "compare runs from different machines",
		help: "Rows are paired by kernel and shape. Each gets a class that says how far it can be compared with the baseline's: " +
			"outputs need the same inputs and arithmetic, and times also one clean commit and the same settings. " +
			"Where both runs were made with `--save-output`, outputs that differ are compared element by element.",
		examples: []string{"%compare --sizes 8 --save here\n%compare --sizes 8 --save there\n%hardware here there"},
		command:  hardwareCommand{},
	}, {
		name:    "%report",
		summary: "publish notebooks and runs as one HTML page, or as Markdown with images",
		help: "It reruns nothing: a notebook appears as it was last saved. The page needs no network and no script, and prints well. " +
			"An appendix ties each figure to its run, and gives the commands that check it.\n\n" +
			"`--bundle` also packs the notebooks, the files that they read and their runs into a zip archive, which `ulplab verify` passes wherever it is unpacked.",
		examples: []string{"%compare --sizes 8 --save small\n%report small -o small.html"},
		command:  reportCommand{},
		local:    true,
	}}}
}
