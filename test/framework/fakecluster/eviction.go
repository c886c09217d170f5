package fakecluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	restfake "k8s.io/client-go/rest/fake"
)

// CoreV1 adds the REST client that evictions use, which the fake lacks.
func (a *API) CoreV1() corev1client.CoreV1Interface {
	return evictionClient{a.Clientset.CoreV1(), a.backend}
}

type evictionClient struct {
	corev1client.CoreV1Interface
	backend backend
}

func (c evictionClient) RESTClient() rest.Interface {
	return &restfake.RESTClient{
		GroupVersion:         v1.SchemeGroupVersion,
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		Client:               restfake.CreateHTTPClient(c.serveEviction),
	}
}

// serveEviction returns a StatusError as an HTTP response, and any other error as a transport failure.
func (c evictionClient) serveEviction(request *http.Request) (*http.Response, error) {
	// The path is /namespaces/NAMESPACE/pods/NAME/eviction.
	pod := path.Dir(request.URL.Path)
	err := c.backend.evictPod(request.Context(), types.NamespacedName{Namespace: path.Base(path.Dir(path.Dir(pod))), Name: path.Base(pod)})
	if err == nil {
		return &http.Response{StatusCode: http.StatusCreated, Body: http.NoBody}, nil
	}
	statusErr, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus {
		return nil, err
	}
	status := statusErr.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	body, err := json.Marshal(status)
	return &http.Response{
		StatusCode: int(status.Code), Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, err
}
