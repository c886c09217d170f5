package snapshotio

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// A quoted first key tells JSON from YAML's flow style.
var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

func startsAsJSON(text *bufio.Reader) bool {
	start, _ := text.Peek(text.Size())
	return jsonStart.Match(start)
}

// jsonSplitter cuts a stream of JSON objects, lists and arrays into chunks.
type jsonSplitter struct {
	decoder *jsontext.Decoder
	emit    func(*chunk) error
	// value bounds the bytes that the decoder buffers for one value.
	value *io.LimitedReader
}

func splitJSON(text io.Reader, emit func(*chunk) error) error {
	value := &io.LimitedReader{R: text, N: maxChunkBytes}
	s := jsonSplitter{jsontext.NewDecoder(value, lenient), emit, value}
	for {
		s.decoder.PeekKind()
		switch next := bytes.TrimLeft(s.decoder.UnreadBuffer(), " \t\r\n"); {
		case bytes.HasPrefix(next, []byte("-")):
			return splitYAML(io.MultiReader(bytes.NewReader(next), text), emit)
		case bytes.HasPrefix(next, []byte("=")):
			return errors.New("logs are mixed in with the objects; give kubectl cluster-info dump an --output-directory")
		}
		token, err := s.decoder.ReadToken()
		switch {
		case errors.Is(err, io.EOF) && value.N > 0:
			return nil
		case token.Kind() == jsontext.KindBeginObject:
			err = s.splitObject()
		case token.Kind() == jsontext.KindBeginArray:
			err = s.splitItems(&list{kind: "List"})
		case err == nil:
			err = errNotAnObject
		}
		switch syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); {
		case err == nil:
		case value.N <= 0:
			return errChunkTooLarge
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the JSON ends in the middle of an object; the file may be truncated")
		case isSyntax:
			return fmt.Errorf("invalid JSON after byte %d: %w", syntax.ByteOffset, syntax.Err)
		default:
			return err
		}
	}
}

func (s jsonSplitter) splitObject() error {
	s.value.N = maxChunkBytes
	fields, l := map[string]jsontext.Value{}, &list{}
	for s.decoder.PeekKind() != jsontext.KindEndObject {
		token, err := s.decoder.ReadToken()
		if err != nil {
			return err
		}
		if key := token.String(); key == "items" {
			err = s.splitListItems(l)
		} else {
			fields[key], err = s.readValueCopy()
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	rest, err := json.Marshal(fields, lenient)
	if err != nil {
		return err
	}
	return s.emit(&chunk{list: l, document: rest})
}

// readValueCopy copies the next value out of the decoder's buffer.
func (s jsonSplitter) readValueCopy() (jsontext.Value, error) {
	value, err := s.decoder.ReadValue()
	return value.Clone(), err
}

func (s jsonSplitter) splitListItems(l *list) error {
	switch token, err := s.decoder.ReadToken(); {
	case err != nil || token.Kind() == jsontext.KindNull:
		return err
	case token.Kind() != jsontext.KindBeginArray:
		return errors.New("items is not an array")
	}
	return s.splitItems(l)
}

func (s jsonSplitter) splitItems(l *list) error {
	p, size := &chunk{list: l}, 0
	for s.decoder.PeekKind() != jsontext.KindEndArray {
		s.value.N = maxChunkBytes
		item, err := s.readValueCopy()
		if err != nil {
			return err
		}
		p.items = append(p.items, item)
		size += len(item)
		if size >= chunkBytes {
			if err := s.emit(p); err != nil {
				return err
			}
			p, size = &chunk{list: l}, 0
		}
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	return s.emit(p)
}
