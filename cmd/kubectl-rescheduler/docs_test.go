package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// transcriptPattern matches a command on the examples, and the output shown below it.
var transcriptPattern = regexp.MustCompile("(?m)^\\$ (?:kubectl |(?:\\./)?(?:bin/)?kubectl-)rescheduler (.*examples/.*)\n((?:(?:[^$`\n].*)?\n)*)")

func TestDocsMatchActualOutput(t *testing.T) {
	t.Chdir("../..")
	for _, page := range []string{"README.md", "docs/kubectl.md"} {
		t.Run(page, func(t *testing.T) {
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			transcripts := transcriptPattern.FindAllStringSubmatch(string(text), -1)
			if len(transcripts) == 0 {
				t.Fatal("no line begins with `$ kubectl rescheduler` and uses the examples")
			}
			for _, match := range transcripts {
				r := runPlugin(t, "", strings.Fields(match[1])...)
				if actual := r.stderr + r.stdout; strings.TrimSpace(actual) != strings.TrimSpace(match[2]) {
					t.Errorf("kubectl rescheduler %s now prints:\n%s", match[1], actual)
				}
			}
		})
	}
}
