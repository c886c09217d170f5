// Package script generates the seeded clusters and timed events of a comparison.
package script

import (
	"fmt"
	"slices"
	"time"

	"kube-rescheduler.dev/rescheduler/test/framework/builders"
)

// The dimensions of every script. CPU amounts are whole cores.
const (
	ZoneCount      = 3
	NodeCPU        = 10
	MaxGracePeriod = time.Minute
)

// The priority tiers. Every tier above PriorityLow is an upper tier.
const (
	PriorityLow      int32 = 0
	PriorityBatch    int32 = 100
	PriorityService  int32 = 1000
	PriorityHigh     int32 = 10000
	PriorityDaemon   int32 = 100000
	PriorityCritical       = builders.NodeCritical
)

// Mode is the way in which the candidate scheduler is deployed.
type Mode string

// The modes.
const (
	ModeSingleScheduler Mode = "single-scheduler"
	ModeSecondScheduler Mode = "second-scheduler"
)

// SecondSchedulerName is the candidate's scheduler name in ModeSecondScheduler.
const SecondSchedulerName = "rescheduler"

// Kind is the API kind of a workload.
type Kind string

// The kinds of workload.
const (
	Deployment  Kind = "Deployment"
	StatefulSet Kind = "StatefulSet"
	DaemonSet   Kind = "DaemonSet"
	Job         Kind = "Job"
)

// Constraint is a hard placement rule of a workload's pods.
type Constraint string

// The constraints.
const (
	Unconstrained    Constraint = "unconstrained"
	ZoneSpread       Constraint = "zone spread"
	HostSpread       Constraint = "host spread"
	ZoneAntiAffinity Constraint = "zone anti-affinity"
	HostAntiAffinity Constraint = "host anti-affinity"
	HostPort         Constraint = "host port"
	FirstZoneOnly    Constraint = "first zone only"
)

// Workload describes a controller and its pods.
type Workload struct {
	Name     string
	Kind     Kind
	Priority int32
	CPU      int
	// Replicas is the count at creation: the parallelism of a Job, and the node count for a DaemonSet.
	Replicas   int
	Constraint Constraint
	// AntiAffinityTarget is the workload that an anti-affinity Constraint selects.
	AntiAffinityTarget string
	// MaxUnavailable is that of the workload's PDB. With 0 it has no PDB.
	MaxUnavailable int
	// GracePeriod is also the time that a pod takes to stop.
	GracePeriod time.Duration
	ReadyDelay  time.Duration
	// RunTime is the time after which a Job's pod succeeds. With 0 it outlasts the script.
	RunTime time.Duration
	// Preexisting workloads run before the first event. The others have a Create event.
	Preexisting bool
	// UsesSecondScheduler selects SecondSchedulerName instead of the default scheduler.
	UsesSecondScheduler bool
}

func (w Workload) String() string {
	text := fmt.Sprintf("%s %s: %d x %d CPU, priority %d, grace period %s, ready after %s, %s",
		w.Kind, w.Name, w.Replicas, w.CPU, w.Priority, w.GracePeriod, w.ReadyDelay, w.Constraint)
	if w.AntiAffinityTarget != "" {
		text += " to " + w.AntiAffinityTarget
	}
	if w.MaxUnavailable > 0 {
		text += fmt.Sprintf(", PDB with maxUnavailable %d", w.MaxUnavailable)
	}
	if w.UsesSecondScheduler {
		text += ", second scheduler"
	}
	return text
}

// Action is the type of an event.
type Action string

// The actions.
const (
	Create           Action = "create"
	ScaleUp          Action = "scale up"
	ScaleDown        Action = "scale down"
	Rollout          Action = "roll out"
	Delete           Action = "delete"
	RestartScheduler Action = "kill and restart the scheduler"
	// RestartSecondScheduler occurs only in ModeSecondScheduler, where RestartScheduler applies to the default scheduler.
	RestartSecondScheduler Action = "kill and restart the second scheduler"
)

// Event is one change to the cluster.
type Event struct {
	// At is the offset from the start of the script.
	At       time.Duration
	Action   Action
	Workload string
	// Replicas is the new count for ScaleUp and ScaleDown.
	Replicas int
	// Revision and CPU describe the new pod template for Rollout. The first template has revision 0.
	Revision int
	CPU      int
}

// IsRestart reports whether the event restarts a scheduler.
func (e Event) IsRestart() bool {
	return e.Action == RestartScheduler || e.Action == RestartSecondScheduler
}

func (e Event) String() string {
	switch e.Action {
	case RestartScheduler, RestartSecondScheduler:
		return string(e.Action)
	case ScaleUp, ScaleDown:
		return fmt.Sprintf("%s %s to %d", e.Action, e.Workload, e.Replicas)
	case Rollout:
		return fmt.Sprintf("%s %s, revision %d with %d CPU", e.Action, e.Workload, e.Revision, e.CPU)
	default:
		return fmt.Sprintf("%s %s", e.Action, e.Workload)
	}
}

// Script is a cluster and the events that are applied to it.
type Script struct {
	Mode      Mode
	Seed      uint64
	NodeCount int
	// TimeScale is the factor that has been applied to every duration.
	TimeScale float64
	// Workloads lists the preexisting ones in their order of creation.
	Workloads []Workload
	// Events is sorted by At.
	Events []Event
}

// Scale multiplies a duration by the script's TimeScale.
func (s *Script) Scale(duration time.Duration) time.Duration {
	return time.Duration(float64(duration) * s.TimeScale)
}

// FindWorkload returns the workload with the name, or the zero Workload.
func (s *Script) FindWorkload(name string) Workload {
	if index := slices.IndexFunc(s.Workloads, func(w Workload) bool { return w.Name == name }); index >= 0 {
		return s.Workloads[index]
	}
	return Workload{}
}

// FindLastEvent returns the index of the workload's last event up to an offset, or -1.
func (s *Script) FindLastEvent(workload string, until time.Duration) int {
	for index, event := range slices.Backward(s.Events) {
		if event.Workload == workload && event.At <= until {
			return index
		}
	}
	return -1
}

// FindLastRevision returns the revision of the workload's pod template after all events.
func (s *Script) FindLastRevision(workload string) int {
	revision := 0
	for _, event := range s.Events {
		if event.Workload == workload {
			revision = max(revision, event.Revision)
		}
	}
	return revision
}
