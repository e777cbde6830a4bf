// Command kubectl-ownerfix is the ownerfix plugin for kubectl and oc.
package main

import (
	"os"

	"github.com/ownerfix/ownerfix/pkg/cli"
)

// version is set by the linker, as the Makefile asks it to. Empty, cli.Main takes Go's build info.
var version string

func main() { os.Exit(cli.Main(version)) }
