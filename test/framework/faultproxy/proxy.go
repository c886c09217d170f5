// Package faultproxy stands on loopback between a client and a test's API
// server. It records every request, and fails or delays those that a test picks.
package faultproxy

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// Proxy forwards requests, with their own credentials, to one API server.
type Proxy struct {
	upstream  *rest.Config
	target    *url.URL
	transport http.RoundTripper
	server    *httptest.Server

	mu          sync.Mutex
	requests    []*Request
	rules       []*rule
	watchDelays map[string]time.Duration
	// delaysChanged is closed and replaced when watchDelays changes.
	delaysChanged chan struct{}
}

// Start returns a proxy to the API server of a connection.
func Start(upstream *rest.Config) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(upstream))
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		upstream: upstream, target: target, transport: transport,
		watchDelays: map[string]time.Duration{}, delaysChanged: make(chan struct{}),
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = discardLog
	p.server.StartTLS() // Clients send their token only over TLS.
	return p, nil
}

// discardLog drops errors about broken connections, which are routine here.
var discardLog = log.New(io.Discard, "", 0)

// Connection is the upstream connection, led through the proxy.
func (p *Proxy) Connection() *rest.Config {
	config := rest.CopyConfig(p.upstream)
	config.Host = p.server.URL
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: p.server.Certificate().Raw})
	return config
}

// Close cuts all connections and stops the proxy.
func (p *Proxy) Close() {
	// The listener is closed first, or a client could open a new watch meanwhile.
	_ = p.server.Config.Close()
	p.server.Close()
}

// Requests returns the requests that match, in order of arrival.
func (p *Proxy) Requests(match Match) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var matching []Request
	for _, request := range p.requests {
		if match(*request) {
			matching = append(matching, *request)
		}
	}
	return matching
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request, err := readRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fault := p.recordRequest(request)
	if fault.Before != nil {
		fault.Before(*request)
	}
	if fault.Status != 0 && !fault.Forward {
		p.setStatus(request, fault.Status)
		fault.writeStatus(w)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(request.Body))
	p.forward(w, r, request, fault)
}

// recordRequest records a request and picks its fault.
func (p *Proxy) recordRequest(request *Request) Fault {
	p.mu.Lock()
	p.requests = append(p.requests, request)
	rules := slices.Clone(p.rules)
	p.mu.Unlock()
	for _, rule := range rules {
		if rule.matchAndCount(*request) {
			return rule.fault
		}
	}
	return Fault{}
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, request *Request, fault Fault) {
	proxy := httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(p.target) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      discardLog,
		ModifyResponse: func(response *http.Response) error {
			p.setStatus(request, response.StatusCode)
			if fault.After != nil {
				fault.After(*request)
			}
			if fault.DropResponse || fault.Status != 0 {
				return errResponseDropped
			}
			if request.Verb == "watch" {
				response.Body = p.delayStream(r.Context(), request.Resource, response.Body)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			if fault.Status == 0 {
				panic(http.ErrAbortHandler) // How a handler aborts its stream.
			}
			fault.writeStatus(w)
		},
	}
	proxy.ServeHTTP(w, r)
}

func (p *Proxy) setStatus(request *Request, status int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request.Status = status
}
