package faultproxy

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var errResponseDropped = errors.New("reply withheld")

// Fault is what happens to a request. The zero value forwards it untouched.
type Fault struct {
	// Skip lets the first matching requests pass.
	Skip int
	// Times limits how many requests the fault applies to. Zero means all.
	Times int

	// Before runs first, and blocks the request until it returns. If it kills
	// the client, the request may or may not be forwarded: set Status to be sure.
	Before func(Request)
	// Status is returned in place of the API server, which never sees the request.
	Status int
	// RetryAfterSeconds is sent with Status, and makes client-go retry.
	RetryAfterSeconds int
	// Forward lets the request take effect although Status is returned.
	Forward bool
	// After runs once the API server has responded, before the client receives the response.
	After func(Request)
	// DropResponse forwards the request, then closes the stream without a response.
	DropResponse bool
}

type rule struct {
	match   Match
	fault   Fault
	matched atomic.Int64
}

// Inject applies a fault to matching requests until remove is called. Of
// several faults, the earliest that applies wins.
func (p *Proxy) Inject(match Match, fault Fault) (remove func()) {
	added := &rule{match: match, fault: fault}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool { return r == added })
	}
}

func (r *rule) matchAndCount(request Request) bool {
	if !r.match(request) {
		return false
	}
	nth := int(r.matched.Add(1)) - r.fault.Skip
	return nth > 0 && (r.fault.Times == 0 || nth <= r.fault.Times)
}

func (f Fault) writeStatus(w http.ResponseWriter) {
	status := apierrors.NewGenericServerResponse(f.Status, "", schema.GroupResource{}, "", "", f.RetryAfterSeconds, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	status.Message = "injected fault: " + http.StatusText(f.Status)

	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if f.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.RetryAfterSeconds))
	}
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(status) // The client may be gone.
}
