package report

// ReleaseReport is the result of the release-holds command.
type ReleaseReport struct {
	DryRun bool           `json:"dryRun,omitempty"`
	Holds  []ReleasedHold `json:"holds"`
}

// ReleasedHold is a placeholder pod or a taint that was removed.
type ReleasedHold struct {
	Node string `json:"node"`
	// Taint is empty for a placeholder.
	Taint       string `json:"taint"`
	Placeholder string `json:"placeholder,omitempty"`
}

func (r *ReleaseReport) print(p *printer) {
	verb := "Released"
	if r.DryRun {
		verb = "Would release"
	}
	p.printLine(bold, "%s %s.", verb, formatCount(len(r.Holds), "hold"))
	var rows [][]string
	for _, h := range r.Holds {
		rows = append(rows, []string{h.Node, h.Taint + h.Placeholder})
	}
	p.printTable(rows)
}
