package history

import (
	"reflect"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func newPodWithMessage(message string) *v1.Pod {
	return &v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{{Type: "kube-rescheduler.dev/Preemption", Message: message}}}}
}

// Pods in running clusters carry this form. A release may add to it, and must go on reading it.
func TestStoredForm(t *testing.T) {
	const message = `{"version":1,"time":"2027-01-02T03:04:05.000000006Z","generation":2,"node":"node","victims":["a","b"],` +
		`"pod":{"wasted":1},"owner":"controller","owned":{"wasted":3,"pauses":1,"pausedUntil":"2027-01-02T03:00:00Z"}}`
	record := Record{
		Version: 1, Time: time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC), Generation: 2, Node: "node", Victims: []types.UID{"a", "b"},
		PodCounters: RoundCounters{Wasted: 1},
		Owner:       "controller", OwnerCounters: RoundCounters{Wasted: 3, Pauses: 1, PausedUntil: time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)},
	}
	if actual := record.Condition(); actual.Message != message || actual.Reason != "Evicting" || actual.Status != v1.ConditionTrue {
		t.Errorf("wrote %v", actual)
	}
	if actual, ok := ReadRecord(newPodWithMessage(message)); !ok || !reflect.DeepEqual(actual, record) {
		t.Errorf("read %+v", actual)
	}
}

func TestReadRecord(t *testing.T) {
	for message, expected := range map[string]bool{
		`{"version":2,"addedLater":true}`: true,
		`{"version":1,"victims":3}`:       false,
		`{}`:                              false,
		`not JSON`:                        false,
	} {
		if _, ok := ReadRecord(newPodWithMessage(message)); ok != expected {
			t.Errorf("%s is read: %t", message, ok)
		}
	}
}
