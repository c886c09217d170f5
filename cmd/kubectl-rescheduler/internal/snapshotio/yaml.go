package snapshotio

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
)

var anchor = regexp.MustCompile(`[-:] &[\w-]+(\s|$)`)

// yamlSplitter cuts YAML into documents, and a long list into runs of items.
// A parser would hold the whole list, at many times its size.
type yamlSplitter struct {
	emit func(*chunk) error
	list *list
	text []byte
	// first is the number of the line with which text begins.
	first int
	// firstKey is the key with which the document begins, such as "apiVersion:".
	firstKey string
	inItems  bool
	// itemStart is the dash that begins an item, with its indentation.
	itemStart string
	// anchored is set once the document has an anchor, which any later item may use.
	anchored bool
	// firstByte and closer are the ends of the document's content so far.
	firstByte, lastByte byte
}

func splitYAML(text io.Reader, emit func(*chunk) error) error {
	s := yamlSplitter{emit: emit, list: &list{}, first: 1}
	// A bufio.Scanner would search a long line anew after every read.
	lines, number := bufio.NewReader(text), 0
	var fullLine []byte
	for {
		fragment, partial, err := lines.ReadLine()
		fullLine = append(fullLine, fragment...)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(fullLine) > maxChunkBytes:
			return errChunkTooLarge
		case partial:
			continue
		}
		// A carriage return by itself ends a line too.
		for line := range bytes.SplitSeq(fullLine, []byte{'\r'}) {
			number++
			if err := s.add(line, number); err != nil {
				return err
			}
		}
		fullLine = fullLine[:0]
		if err != nil {
			return s.flush()
		}
	}
}

func (s *yamlSplitter) add(line []byte, number int) error {
	if s.endsDocument(line) {
		if err := s.flush(); err != nil {
			return err
		}
		*s = yamlSplitter{emit: s.emit, list: &list{}, first: number}
	}
	if hasWord(line, "...") || hasWord(line, "%YAML") {
		line = nil
	}
	if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' && !hasWord(line, "---") {
		s.firstByte, s.lastByte = cmp.Or(s.firstByte, content[0]), content[len(content)-1]
	}
	if s.beginsItem(line) && len(s.text) >= chunkBytes && !s.anchored {
		if err := s.flush(); err != nil {
			return err
		}
		s.text, s.first = []byte("items:\n"), number-1
	}
	s.anchored = s.anchored || bytes.IndexByte(line, '&') >= 0 && anchor.Match(line)
	s.text = append(append(s.text, line...), '\n')
	if len(s.text) > maxChunkBytes {
		return errChunkTooLarge
	}
	return nil
}

// endsDocument also detects where one output was appended to another: by a repeated first key, or by text
// after a JSON object, which the parser would drop.
func (s *yamlSplitter) endsDocument(line []byte) bool {
	if s.firstByte == '{' && s.lastByte == '}' && len(line) > 0 && bytes.IndexByte([]byte(" \t#,]}"), line[0]) < 0 {
		return true
	}
	return hasWord(line, "---") || hasWord(line, "...") || s.firstKey != "" && hasWord(line, s.firstKey)
}

// beginsItem follows the document's top level, and reports whether the line
// begins one of its items other than the first.
func (s *yamlSplitter) beginsItem(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	switch {
	case len(content) == 0 || content[0] == '#':
	case s.inItems && s.itemStart != "" && hasWord(line, s.itemStart):
		return true
	case s.inItems && s.itemStart == "":
		s.inItems, s.itemStart = hasWord(content, "-"), string(line[:len(line)-len(content)+1])
	case len(content) == len(line):
		s.inItems, s.itemStart = string(bytes.TrimRight(line, " \t")) == "items:", ""
		for _, key := range []string{"apiVersion:", "kind:"} {
			if s.firstKey == "" && hasWord(line, key) {
				s.firstKey = key
			}
		}
	}
	return false
}

func (s *yamlSplitter) flush() error {
	return s.emit(&chunk{list: s.list, yaml: s.text, firstLine: s.first})
}

func hasWord(line []byte, word string) bool {
	n := len(word)
	return len(line) >= n && string(line[:n]) == word && (len(line) == n || line[n] == ' ' || line[n] == '\t')
}
