// Following a container's CPU quota costs every start a third of a millisecond, and skex's own work is brief.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command skex runs the scripts of Agent Skills in a sandbox, and helps to write and audit such skills.
package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	_ "skex/cmd/skex/internal/warm"
)

func main() {
	os.Exit(execute(os.Args[1:]))
}

func execute(args []string) int {
	app := &app{}
	root := newRootCommand(app, commandsFor(args))
	root.SetArgs(args)
	if isCompleting(args) {
		app.addCompletions(root)
	}
	command, err := root.ExecuteC()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		app.printError(command, err)
		return errorStatus(command)
	}
	return 0
}

func newRootCommand(app *app, commands []func(*app) *cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "skex",
		Short: "Run the scripts of Agent Skills: unmodified, with their dependencies, in a sandbox",
		Long: `Run the scripts of Agent Skills: unmodified, with their dependencies, in a sandbox.

Exit status: 0 ok, 1 failed, 2 incomplete or wrong usage. exec passes on the script's own.`,
		Example: `  skex prepare pdf
  skex exec --allow filesystem-write pdf/scripts/fill.py in.pdf out.pdf
  skex doctor`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	app.addCommonFlags(root.PersistentFlags())
	for _, newCommand := range commands {
		command := newCommand(app)
		if slices.Contains([]string{"list", "validate", "doctor", "prepare"}, command.Name()) {
			// The version 1 runtime takes --allow on every command, and these have no use for it.
			command.Flags().StringArray("allow", nil, "")
			_ = command.Flags().MarkHidden("allow")
		}
		root.AddCommand(command)
	}
	return root
}

// commandsFor returns the commands that a command line can need. Building the others would slow every exec.
func commandsFor(args []string) []func(*app) *cobra.Command {
	if len(args) > 0 && args[0] == "exec" {
		return []func(*app) *cobra.Command{newExecCommand}
	}
	return []func(*app) *cobra.Command{
		newExecCommand, newRunCommand, newListCommand, newValidateCommand, newTrustCommand,
		newPrepareCommand, newDoctorCommand, newCacheCommand, newMCPCommand, newConnectCommand, newHookCommand,
		newCheckCommand, newInitCommand, newTestCommand, newPackCommand, newAuditCommand,
	}
}
