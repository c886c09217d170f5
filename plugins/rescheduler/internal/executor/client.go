package executor

import (
	"context"
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	requestTimeout = 30 * time.Second
	// The timeout also covers the wait at the client's rate limiter, which a
	// burst of plans must therefore not join all at once.
	concurrentRequests = 16
)

// Client makes the requests of all plans. Each names its pod by UID, so that
// none can affect a new pod of the same name.
type Client struct {
	api       kubernetes.Interface
	semaphore chan struct{}
}

// NewClient wraps the scheduler's client.
func NewClient(api kubernetes.Interface) *Client {
	return &Client{api: api, semaphore: make(chan struct{}, concurrentRequests)}
}

func (c *Client) doRequest(ctx context.Context, request func(context.Context) error) error {
	c.semaphore <- struct{}{}
	defer func() { <-c.semaphore }()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// SetCondition adds or replaces one condition of a pod.
func (c *Client) SetCondition(ctx context.Context, pod *v1.Pod, condition v1.PodCondition) error {
	return c.doRequest(ctx, func(ctx context.Context) error {
		patch, err := json.Marshal(map[string]any{
			"metadata": map[string]any{"uid": pod.UID},
			"status":   map[string]any{"conditions": []v1.PodCondition{condition}},
		})
		if err != nil {
			return err
		}
		_, err = c.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	})
}

// GetPod reads a pod from the API server. It returns nil if that pod is gone.
func (c *Client) GetPod(ctx context.Context, pod *v1.Pod) (current *v1.Pod, err error) {
	err = c.doRequest(ctx, func(ctx context.Context) (err error) {
		current, err = c.api.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		return err
	})
	switch {
	case apierrors.IsNotFound(err), err == nil && current.UID != pod.UID:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return current, nil
}

func (c *Client) deletePod(ctx context.Context, pod *v1.Pod, options metav1.DeleteOptions) error {
	return c.doRequest(ctx, func(ctx context.Context) error {
		return c.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	})
}

// evictPod does not let client-go follow Retry-After, which would take 100 s.
func (c *Client) evictPod(ctx context.Context, pod *v1.Pod, options metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{Namespace: pod.Namespace, Name: pod.Name, DeleteOptions: &options}
	return c.doRequest(ctx, func(ctx context.Context) error {
		return c.api.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
			SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	})
}
