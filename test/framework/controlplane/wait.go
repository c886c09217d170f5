package controlplane

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

const (
	pollInterval = 25 * time.Millisecond
	// defaultTimeout is generous because it only matters when a test fails.
	defaultTimeout = time.Minute
)

// Wait polls until check returns nil. It fails when the context ends, or
// after a minute if that has no deadline, and reports check's last error.
func Wait(ctx context.Context, what string, check func(context.Context) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if errors.As(err, &finalError{}) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// finalError ends a Wait at once.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func newFinalError(err error) error { return finalError{err} }

// Key names an object as this package's functions expect: by its name in the
// default namespace, and as NAMESPACE/NAME elsewhere.
func Key(obj metav1.Object) string {
	if obj.GetNamespace() == metav1.NamespaceDefault {
		return obj.GetName()
	}
	return obj.GetNamespace() + "/" + obj.GetName()
}

// SplitKey is the inverse of Key.
func SplitKey(key string) (namespace, name string) {
	if namespace, name, found := strings.Cut(key, "/"); found {
		return namespace, name
	}
	return metav1.NamespaceDefault, key
}

// WaitForPod returns the pod once it meets the condition. By then the Recorder
// has every eviction that came before.
func (c *Cluster) WaitForPod(ctx context.Context, key string, condition PodCondition) (pod *v1.Pod, err error) {
	err = Wait(ctx, "pod "+key+" to be "+condition.Description, func(context.Context) error {
		pod = c.Recorder.Pod(key)
		if !condition.Met(pod) {
			return fmt.Errorf("it is %s", Describe(pod))
		}
		return nil
	})
	return pod, err
}

// WaitForPDB waits until a PDB's status is current and allows this number of disruptions.
func (c *Cluster) WaitForPDB(ctx context.Context, key string, allowed int32) error {
	return c.waitForPDB(ctx, key, func(n int32) bool { return n == allowed })
}

func (c *Cluster) waitForPDB(ctx context.Context, key string, accept func(allowed int32) bool) error {
	namespace, name := SplitKey(key)
	return Wait(ctx, "PDB "+key, func(ctx context.Context) error {
		pdb, err := c.Client.PolicyV1().PodDisruptionBudgets(namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case pdb.Status.ObservedGeneration < pdb.Generation:
			return errors.New("the disruption controller has not seen it")
		case !accept(pdb.Status.DisruptionsAllowed):
			return fmt.Errorf("it allows %d disruptions", pdb.Status.DisruptionsAllowed)
		default:
			return nil
		}
	})
}

// Events returns the events about the objects with the key, of any kind.
func (c *Cluster) Events(ctx context.Context, key string) ([]v1.Event, error) {
	namespace, name := SplitKey(key)
	list, err := c.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("involvedObject.name", name).String(),
	})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// WaitForEvent returns an event about the object that has the reason, and the text in its message.
func (c *Cluster) WaitForEvent(ctx context.Context, key, reason, text string) (found v1.Event, err error) {
	err = Wait(ctx, fmt.Sprintf("a %s event about %s that says %q", reason, key, text), func(ctx context.Context) error {
		events, err := c.Events(ctx, key)
		if err != nil {
			return err
		}
		var others []string
		for _, event := range events {
			if event.Reason == reason && strings.Contains(event.Message, text) {
				found = event
				return nil
			}
			others = append(others, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("its events are %q", others)
	})
	return found, err
}
