package script

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestGenerateDependsOnlyOnTheSeed(t *testing.T) {
	if !reflect.DeepEqual(Generate(ModeSingleScheduler, 7, 1), Generate(ModeSingleScheduler, 7, 1)) {
		t.Error("seed 7 gave two different scripts")
	}
	if reflect.DeepEqual(Generate(ModeSingleScheduler, 7, 1).Events, Generate(ModeSingleScheduler, 8, 1).Events) {
		t.Error("seeds 7 and 8 gave the same events")
	}
}

func TestTimeScaleChangesOnlyDurations(t *testing.T) {
	expected := Generate(ModeSingleScheduler, 7, 1)
	expected.TimeScale = 0.5
	for i := range expected.Events {
		expected.Events[i].At /= 2
	}
	for i := range expected.Workloads {
		w := &expected.Workloads[i]
		w.GracePeriod, w.ReadyDelay, w.RunTime = w.GracePeriod/2, w.ReadyDelay/2, w.RunTime/2
	}
	if actual := Generate(ModeSingleScheduler, 7, 0.5); !reflect.DeepEqual(actual, expected) {
		t.Errorf("script is %+v, expected %+v", actual, expected)
	}
}

func TestThirtySeedsCoverEveryFeature(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(30) {
		s := Generate(ModeSingleScheduler, seed, 1)
		for _, w := range s.Workloads {
			if w.Priority > PriorityLow {
				seen[string(w.Constraint)] = true
				seen[fmt.Sprint(w.Constraint, " to ", w.AntiAffinityTarget)] = true
			}
			seen[fmt.Sprint("grace period ", w.GracePeriod)] = true
			seen["PDB"] = seen["PDB"] || w.MaxUnavailable > 0
			seen["ready delay"] = seen["ready delay"] || w.ReadyDelay > 0
		}
		for _, event := range s.Events {
			kind := s.FindWorkload(event.Workload).Kind
			seen[string(event.Action)] = true
			seen[fmt.Sprint(event.Action, " ", kind)] = true
			seen[fmt.Sprint(kind, " revision ", event.Revision)] = true
			if event.Action == ScaleDown && event.At-s.Events[s.FindLastEvent(event.Workload, event.At-1)].At <= 5*time.Second {
				seen["early scale down"] = true
			}
		}
	}
	for _, feature := range []string{
		"create Deployment", "create StatefulSet", "create DaemonSet", "create Job",
		"roll out Deployment", "roll out StatefulSet", "roll out DaemonSet", "DaemonSet revision 2", "Deployment revision 2",
		string(ScaleUp), string(ScaleDown), "early scale down", string(Delete), string(RestartScheduler),
		string(ZoneSpread), string(HostSpread), string(ZoneAntiAffinity), string(HostAntiAffinity), string(HostPort),
		"zone anti-affinity to " + lowCache, "host anti-affinity to " + lowSmall,
		"grace period 0s", "grace period 1m0s", "PDB", "ready delay",
	} {
		if !seen[feature] {
			t.Errorf("no script has the feature %q", feature)
		}
	}
}

func TestScriptsStartFullAndLeaveSlackForUpperTiers(t *testing.T) {
	for seed := range uint64(1000) {
		s := Generate(ModeSingleScheduler, seed, 1)
		if !slices.IsSortedFunc(s.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) }) {
			t.Errorf("seed %d: events are not sorted", seed)
		}
		initialCPU, upperCPU := 0, 0
		for _, w := range s.Workloads {
			if w.Replicas < 1 || w.GracePeriod > MaxGracePeriod {
				t.Errorf("seed %d: invalid workload %s", seed, w)
			}
			if w.Preexisting {
				initialCPU += w.Replicas * w.CPU
			}
			if w.Priority > PriorityLow {
				for _, event := range s.Events {
					if event.Workload == w.Name {
						w.Replicas, w.CPU = max(w.Replicas, event.Replicas), max(w.CPU, event.CPU)
					}
				}
				upperCPU += w.Replicas * w.CPU
			}
		}
		if capacity := s.NodeCount * NodeCPU; initialCPU <= capacity || upperCPU*100 > capacity*65 {
			t.Errorf("seed %d: of %d CPUs, the initial workloads request %d and the upper tiers %d", seed, capacity, initialCPU, upperCPU)
		}
	}
}
