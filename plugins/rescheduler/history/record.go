package history

import (
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// ConditionType is the pod condition whose message is a Record. Unlike an
// annotation, a condition cannot be set through a pod's template.
const ConditionType v1.PodConditionType = "kube-rescheduler.dev/Preemption"

const recordVersion = 1

// Record is the part of the history that outlives the process. Later releases must read every field.
type Record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Generation is the pod's, which distinguishes one resize from the next.
	Generation int64 `json:"generation,omitempty"`
	// Node and Victims describe the round that was begun. A pause has neither.
	Node    string      `json:"node,omitempty"`
	Victims []types.UID `json:"victims,omitempty"`
	// PodCounters counts the pod's own rounds before this one.
	PodCounters RoundCounters `json:"pod,omitzero"`
	// Owner is the pod's controller or pod group, and OwnerCounters counts for it.
	Owner         types.UID     `json:"owner,omitempty"`
	OwnerCounters RoundCounters `json:"owned,omitzero"`
	// OpenRounds counts the owner's rounds whose outcome OwnerCounters does not include yet.
	OpenRounds int `json:"openRounds,omitempty"`
}

// ReadRecord returns a pod's record. It reports false if there is none that parses.
func ReadRecord(pod *v1.Pod) (Record, bool) {
	_, condition := podutil.GetPodCondition(&pod.Status, ConditionType)
	if condition == nil {
		return Record{}, false
	}
	var record Record
	err := json.Unmarshal([]byte(condition.Message), &record)
	return record, err == nil && record.Version >= recordVersion
}

// PausedUntil is the end of the pod's or its owner's pause, whichever is later.
func (r Record) PausedUntil() time.Time {
	if r.OwnerCounters.PausedUntil.After(r.PodCounters.PausedUntil) {
		return r.OwnerCounters.PausedUntil
	}
	return r.PodCounters.PausedUntil
}

// Condition is the record as it is stored.
func (r Record) Condition() v1.PodCondition {
	message, err := json.Marshal(r)
	utilruntime.Must(err)
	reason := "Evicting"
	if len(r.Victims) == 0 {
		reason = "Paused"
	}
	return v1.PodCondition{
		Type: ConditionType, Status: v1.ConditionTrue, Reason: reason,
		Message: string(message), LastTransitionTime: metav1.NewTime(r.Time),
	}
}
