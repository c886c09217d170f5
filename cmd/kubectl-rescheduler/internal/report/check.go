package report

// CheckReport is the result of the check command.
type CheckReport struct {
	Checks []Check  `json:"checks"`
	Notes  []string `json:"notes,omitempty"`
}

// Check is the result of one check.
type Check struct {
	Name string `json:"name"`
	// Skipped is why the check could not run.
	Skipped  string    `json:"skipped,omitempty"`
	Findings []Finding `json:"findings"`
}

// Finding is a problem, and what to do about it.
type Finding struct {
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// CountFindings counts the problems.
func (c *CheckReport) CountFindings() (n int) {
	for _, check := range c.Checks {
		n += len(check.Findings)
	}
	return n
}

func (c *CheckReport) print(p *printer) {
	for _, check := range c.Checks {
		p.write(bold, check.Name+": ")
		switch {
		case check.Skipped != "":
			p.printLine(yellow, "not checked, as %s", check.Skipped)
		case len(check.Findings) == 0:
			p.printLine(green, "ok")
		default:
			p.printLine(red, "%s", formatCount(len(check.Findings), "problem"))
		}
		for _, f := range check.Findings {
			p.printLine(plain, "  %s: %s", f.Object, f.Problem)
			p.printLine(plain, "    %s", f.Remedy)
		}
	}
	p.printNotes(c.Notes)
}
