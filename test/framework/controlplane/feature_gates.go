package controlplane

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
)

// processFeatureGates guards the global feature gates, which the API server reads on every request.
var processFeatureGates featureGateLock

// featureGateLock is held together by any clusters that need the same gates and emulated version.
type featureGateLock struct {
	mu      sync.Mutex
	holders int
	current map[string]bool
}

func (l *featureGateLock) acquire(ctx context.Context, emulated *version.Version, gates map[string]bool) (release func(), err error) {
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		return l.tryAcquire(emulated, gates)
	})
	if err != nil {
		return nil, fmt.Errorf("setting feature gates %v for Kubernetes %s: %w", gates, emulated, err)
	}
	return l.release, nil
}

func (l *featureGateLock) tryAcquire(emulated *version.Version, gates map[string]bool) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	global := utilfeature.DefaultMutableFeatureGate
	if !maps.Equal(gates, l.current) || !emulated.EqualTo(global.EmulationVersion()) {
		if l.holders > 0 {
			return false, nil
		}
		// A gate remembers even a setting that it rejects, so try a copy first.
		for _, target := range []featuregate.MutableVersionedFeatureGate{global.DeepCopy(), global} {
			if err := l.replaceSettings(target, emulated, gates); err != nil {
				return false, err
			}
		}
		l.current = maps.Clone(gates)
	}
	l.holders++
	return true, nil
}

func (l *featureGateLock) replaceSettings(target featuregate.MutableVersionedFeatureGate, emulated *version.Version, gates map[string]bool) error {
	for name := range l.current {
		if err := target.ResetFeatureValueToDefault(featuregate.Feature(name)); err != nil {
			return err
		}
	}
	if err := target.SetEmulationVersion(emulated); err != nil {
		return err
	}
	return target.SetFromMap(gates)
}

func (l *featureGateLock) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holders--
}

func formatFeatureGatesFlag(gates map[string]bool) string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		settings = append(settings, fmt.Sprintf("%s=%t", name, gates[name]))
	}
	return "--feature-gates=" + strings.Join(settings, ",")
}
