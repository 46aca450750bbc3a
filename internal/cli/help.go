package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pillion/internal/config"
)

// printUsage replaces cobra's, which would bury a command's own few flags among the settings.
func printUsage(cmd *cobra.Command, settings []*config.Setting) error {
	w := tabwriter.NewWriter(cmd.OutOrStderr(), 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Usage:\n  %s\n", cmd.UseLine())
	printSection(w, "Examples", strings.FieldsFunc(cmd.Example, func(r rune) bool { return r == '\n' }))
	for _, group := range cmd.Groups() {
		printSection(w, group.Title, commandLines(cmd, group.ID))
	}
	printSection(w, "Commands", commandLines(cmd, ""))
	printSection(w, "Flags", flagLines(cmd, settings))
	printSection(w, "Settings", settingLines(settings))
	return w.Flush()
}

func printSection(w io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s:\n  %s\n", title, strings.Join(lines, "\n  "))
	}
}

func commandLines(parent *cobra.Command, group string) (lines []string) {
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && !cmd.Hidden {
			summary, _, _ := strings.Cut(cmd.Short, ". ")
			lines = append(lines, cmd.Use+"\t"+strings.TrimSuffix(summary, "."))
		}
	}
	return lines
}

func flagLines(cmd *cobra.Command, settings []*config.Setting) (lines []string) {
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		isSetting := slices.ContainsFunc(settings, func(s *config.Setting) bool { return s.Flag == flag.Name })
		if isSetting || flag.Hidden || flag.Name == "help" {
			return
		}
		name := "--" + flag.Name
		if flag.NoOptDefVal == "" {
			name += " " + strings.ToUpper(flag.Value.Type())
		}
		lines = append(lines, name+"\t"+flag.Usage)
	})
	return lines
}

func settingLines(settings []*config.Setting) (lines []string) {
	for _, s := range settings {
		meaning := s.Meaning
		if s.Default != "" {
			meaning += " Default: " + s.Default + "."
		}
		lines = append(lines, s.Usage()+"\t"+s.Env+"\t"+meaning)
	}
	return lines
}
