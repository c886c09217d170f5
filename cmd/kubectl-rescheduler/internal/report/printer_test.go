package report

import (
	"regexp"
	"strings"
	"testing"
)

func TestColorAddsOnlyEscapeSequences(t *testing.T) {
	e := &Explanation{Outcome: Fits, Node: "node", Usage: []Usage{
		{Resource: "cpu", Allocatable: 64000, Remaining: 63990, Freed: 1, Requested: 10},
		{Resource: "memory", Remaining: 5, Freed: 5, Requested: 1},
	}}
	var plainText, coloredText strings.Builder
	if Print(&plainText, e, false) != nil || Print(&coloredText, e, true) != nil {
		t.Fatal("printing failed")
	}
	stripped := regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(coloredText.String(), "")
	if stripped != plainText.String() || stripped == coloredText.String() {
		t.Errorf("actual %q with color, and %q without", coloredText.String(), plainText.String())
	}
	// However small the pod and however overcommitted the node.
	if bars := regexp.MustCompile(`  [█▒▓·]{32}  `).FindAllString(stripped, -1); len(bars) != 4 || !strings.Contains(bars[1], "▓") {
		t.Errorf("expected four bars of equal length that show the pod, actual:\n%s", stripped)
	}
}
