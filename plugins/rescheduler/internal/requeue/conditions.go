package requeue

import (
	"math"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kube-rescheduler.dev/rescheduler/plugins/rescheduler/reason"
)

// Conditions are the changes after which a pod is retried. Any one of them suffices.
type Conditions struct {
	// Deadline may be zero.
	Deadline time.Time
	// PodsDeleted is met when all of these pods are gone.
	PodsDeleted []*v1.Pod
	Topics      []Topic
}

// Topic identifies a kind of event on one object, or on any.
type Topic struct{ kind, namespace, name string }

// PDBTopic is notified when a PDB may allow more evictions.
func PDBTopic(name types.NamespacedName) Topic { return Topic{"PDB", name.Namespace, name.Name} }

// NodeTopic is notified when a nomination to a node may have become invalid.
func NodeTopic(name string) Topic { return Topic{kind: "Node", name: name} }

// OwnerTopic is notified when the rounds or the counters of an owner change.
func OwnerTopic(uid types.UID) Topic { return Topic{kind: "Owner", name: string(uid)} }

// TriggerTopic is notified when a reason with that trigger may no longer apply.
func TriggerTopic(trigger reason.Trigger) Topic { return Topic{kind: string(trigger)} }

// AnyPriority is above the priority of every pod.
const AnyPriority = math.MaxInt64

// Event retries the pods that registered for Topic and have a priority below BelowPriority.
type Event struct {
	Topic         Topic
	BelowPriority int64
}
