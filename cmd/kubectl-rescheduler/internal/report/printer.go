// Package report defines the results of the commands, and prints them as text. Their JSON form is a stable
// interface for scripts.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Report is a result that can be printed as text.
type Report interface {
	print(*printer)
}

// Print writes r as text, with ANSI colors if colored is set.
func Print(w io.Writer, r Report, colored bool) error {
	p := &printer{out: bufio.NewWriter(w), colored: colored}
	r.print(p)
	return p.out.Flush()
}

// JSON encodes a report, with every control character escaped.
func JSON(r Report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "    ")
	return EscapeJSON(append(text, '\n')), err
}

// EscapeJSON escapes the characters that encoding/json leaves as they are,
// although a terminal obeys them or YAML forbids them.
func EscapeJSON(text []byte) []byte {
	isControl := func(r rune) bool { return r >= 0x7f && r <= 0xffff && !unicode.IsPrint(r) }
	var escaped []byte
	for i := bytes.IndexFunc(text, isControl); i >= 0; i = bytes.IndexFunc(text, isControl) {
		control, size := utf8.DecodeRune(text[i:])
		escaped, text = fmt.Appendf(escaped, `%s\u%04x`, text[:i], control), text[i+size:]
	}
	return append(escaped, text...)
}

// Escape spells out whatever a terminal would not show as a plain character.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

type color string

const (
	plain  color = ""
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

// printer escapes all text: names and messages come from files and from other users.
type printer struct {
	out     *bufio.Writer
	colored bool
}

func (p *printer) write(c color, text string) {
	text = Escape(text)
	if p.colored && c != plain && text != "" {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	fmt.Fprint(p.out, text)
}

func (p *printer) endLine() {
	fmt.Fprintln(p.out)
}

func (p *printer) printLine(c color, format string, args ...any) {
	p.write(c, fmt.Sprintf(format, args...))
	p.endLine()
}

func (p *printer) printHeading(format string, args ...any) {
	p.endLine()
	p.printLine(bold, format, args...)
}

// printTable prints rows in columns, indented as the body of a section.
func (p *printer) printTable(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, Escape(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	for row := range strings.Lines(aligned.String()) {
		p.printLine(plain, "  %s", strings.TrimRight(row, " \n"))
	}
}

func (p *printer) printNotes(notes []string) {
	if len(notes) > 0 {
		p.printHeading("Notes")
	}
	for _, note := range notes {
		p.printLine(yellow, "  %s", note)
	}
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func formatOrDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
