package faultproxy

import (
	"bytes"
	"context"
	"io"
	"time"
)

// maxDelayedChunks is how far a watch can fall behind before the API server feels it.
const maxDelayedChunks = 1 << 14

// DelayWatches makes all watches of a resource, open ones too, lag by the
// delay. Shortening the delay releases the buffered events.
func (p *Proxy) DelayWatches(resource string, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchDelays[resource] = delay
	close(p.delaysChanged)
	p.delaysChanged = make(chan struct{})
}

type chunk struct {
	data     []byte
	received time.Time
}

// delayStream returns a stream with the content of body, as late as the resource's delay says.
func (p *Proxy) delayStream(ctx context.Context, resource string, body io.ReadCloser) io.ReadCloser {
	chunks := make(chan chunk, maxDelayedChunks)
	go readChunks(ctx, body, chunks)

	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for chunk := range chunks {
			if !p.waitUntilDue(ctx, resource, chunk.received) {
				return
			}
			if _, err := writer.Write(chunk.data); err != nil {
				return
			}
		}
	}()
	return reader
}

func readChunks(ctx context.Context, body io.ReadCloser, chunks chan<- chunk) {
	defer close(chunks)
	defer body.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := body.Read(buffer)
		select {
		case chunks <- chunk{bytes.Clone(buffer[:n]), time.Now()}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (p *Proxy) waitUntilDue(ctx context.Context, resource string, received time.Time) bool {
	for {
		p.mu.Lock()
		left, changed := p.watchDelays[resource]-time.Since(received), p.delaysChanged
		p.mu.Unlock()
		if left <= 0 {
			return true
		}
		select {
		case <-time.After(left):
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
