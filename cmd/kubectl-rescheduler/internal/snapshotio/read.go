// Package snapshotio reads snapshots and manifests, and writes snapshots.
package snapshotio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// Limits bound what one Read takes in.
type Limits struct {
	Bytes   int64
	Objects int64
}

// DefaultLimits are several times the largest cluster that Kubernetes supports.
var DefaultLimits = Limits{Bytes: 8 << 30, Objects: 1_000_000}

// Reader reads files, directories and standard input.
type Reader struct {
	Limits Limits
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Namespace is given to objects that name none.
	Namespace string
}

// Contents are the objects of some files, in their order.
type Contents struct {
	Entries []snapshot.Entry
	// Origin is nil unless the snapshot command wrote one of the files.
	Origin *snapshot.Origin
	// Skipped counts, by kind, the objects that do not bear on scheduling.
	Skipped map[string]int
	// Unknown lists the fields that were ignored, which may be misspelled.
	Unknown []string
}

// Read decodes the paths on all cores. The text is never held whole.
func (r Reader) Read(ctx context.Context, paths ...string) (*Contents, error) {
	files, err := listFiles(paths, r.Limits.Bytes)
	if err != nil {
		return nil, err
	}
	workers, running := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var chunks []*chunk
	var objects atomic.Int64
	limitedReader := &limitedReader{limit: r.Limits.Bytes}
	for _, file := range files {
		err = r.split(file, limitedReader, func(p *chunk) error {
			p.source, p.namespace = getDisplayName(file), r.Namespace
			chunks = append(chunks, p)
			workers.Go(func() error {
				p.err = p.decode()
				if p.err == nil && objects.Add(p.count) > r.Limits.Objects {
					p.err = fmt.Errorf("the input has more than the limit of %d objects", r.Limits.Objects)
				}
				return p.err
			})
			return running.Err()
		})
		if err != nil {
			err = fmt.Errorf("%s: %w", getDisplayName(file), err)
			break
		}
	}
	// Whichever worker failed first, the error shown is the first in the input.
	if workers.Wait() != nil {
		p := chunks[slices.IndexFunc(chunks, func(p *chunk) bool { return p.err != nil })]
		return nil, fmt.Errorf("%s: %w", p.source, p.err)
	}
	if err != nil {
		return nil, err
	}
	return mergeChunks(chunks)
}

func (r Reader) split(file string, a *limitedReader, emit func(*chunk) error) error {
	in, err := openFile(file, r.Stdin)
	if err != nil {
		return err
	}
	defer in.Close()
	a.in = in
	text := bufio.NewReaderSize(transform.NewReader(a, unicode.BOMOverride(transform.Nop)), 1<<16)
	if startsAsJSON(text) {
		return splitJSON(text, emit)
	}
	return splitYAML(text, emit)
}

// mergeChunks joins the chunks. Only now is the kind of every list known, which
// YAML states after the items.
func mergeChunks(chunks []*chunk) (*Contents, error) {
	c := &Contents{Skipped: map[string]int{}}
	for _, p := range chunks {
		if err := p.decodeUntyped(); err != nil {
			return nil, fmt.Errorf("%s: %w", p.source, err)
		}
		c.Entries = append(c.Entries, p.entries...)
		c.Unknown = append(c.Unknown, p.unknown...)
		for _, kind := range p.skipped {
			c.Skipped[kind]++
		}
		if p.origin != nil {
			c.Origin = p.origin
		}
	}
	generated := map[string]int{}
	for _, e := range c.Entries {
		// Each of these is an object of its own.
		if prefix := e.Object.GetGenerateName(); prefix == e.Object.GetName() {
			generated[prefix]++
			e.Object.SetName(fmt.Sprint(prefix, "x", generated[prefix]))
		}
	}
	return c, nil
}

// ListWarnings says what was left out of the Entries.
func (c *Contents) ListWarnings() (warnings []string) {
	if len(c.Skipped) > 0 {
		var counts []string
		for kind, n := range c.Skipped {
			counts = append(counts, fmt.Sprintf("%s (%d)", kind, n))
		}
		slices.Sort(counts)
		warnings = append(warnings, "skipped objects of kinds that are not used: "+strings.Join(counts, ", "))
	}
	if len(c.Unknown) > 0 {
		warnings = append(warnings, "ignored "+snapshot.FormatNames(c.Unknown))
	}
	return warnings
}

// limitedReader enforces the limit on input whose size is not known in advance.
type limitedReader struct {
	in          io.Reader
	limit, used int64
}

func (a *limitedReader) Read(p []byte) (int, error) {
	n, err := a.in.Read(p)
	a.used += int64(n)
	if a.used > a.limit {
		return 0, newSizeLimitError(a.limit)
	}
	return n, err
}

func newSizeLimitError(limit int64) error {
	return errors.New("the input is larger than the limit of " + formatSize(limit))
}
