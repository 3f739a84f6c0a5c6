// Command ulplab is a Jupyter kernel that shows what floating-point hardware
// really does. It also runs notebooks, and each of its magics, with no Jupyter.
package main

import (
	"os"

	"ulplab/internal/cli"
)

func main() { os.Exit(cli.Main()) }
