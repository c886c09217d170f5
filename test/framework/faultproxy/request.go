package faultproxy

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one call to the API server, in the terms of RBAC.
type Request struct {
	Verb, Resource, Subresource string
	// Name is empty when an object is created, except through a subresource.
	Namespace, Name string
	Time            time.Time
	// Body is JSON for a patch, and otherwise usually protobuf: see Object.
	Body []byte
	// Status is the API server's status code, or the injected one if the request was
	// not forwarded. It is 0 until there is either.
	Status int
}

// Object decodes the body, such as a Binding, an Eviction or DeleteOptions.
func (r Request) Object() (runtime.Object, error) {
	return runtime.Decode(scheme.Codecs.UniversalDeserializer(), r.Body)
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s: %d", r.Verb, path.Join(r.Resource, r.Subresource), path.Join(r.Namespace, r.Name), r.Status)
}

var requestInfos = apirequest.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

func readRequest(r *http.Request) (*Request, error) {
	info, err := requestInfos.NewRequestInfo(r)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	return &Request{
		Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name, Time: time.Now(), Body: body,
	}, nil
}

// Match picks requests. It may be called concurrently.
type Match func(Request) bool

// Any matches every request.
func Any(Request) bool { return true }

// Writes matches requests that change pods or nodes, which leaves out events,
// leases and access reviews.
func Writes(r Request) bool {
	return slices.Contains([]string{"pods", "nodes"}, r.Resource) && !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// MatchRequest matches a verb on a resource, written as in RBAC: "pods" or "pods/eviction".
func MatchRequest(verb, resource string) Match {
	return func(r Request) bool { return r.Verb == verb && path.Join(r.Resource, r.Subresource) == resource }
}

// Named narrows a match to one object.
func (m Match) Named(name string) Match {
	return func(r Request) bool { return r.Name == name && m(r) }
}
