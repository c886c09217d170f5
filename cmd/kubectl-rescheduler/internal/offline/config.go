package offline

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"

	"kube-rescheduler.dev/rescheduler/config"
)

// maxConfigBytes keeps a snapshot that is passed by mistake from being parsed.
const maxConfigBytes = 4 << 20

// Config is the operator's KubeSchedulerConfiguration. The zero value gives
// the default profile to whichever scheduler names are asked about.
type Config struct {
	path   string
	loaded *schedulerconfig.KubeSchedulerConfiguration
}

// LoadConfig reads a file as the scheduler does. An empty path is the default.
func LoadConfig(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer file.Close()
	loaded, err := decodeConfig(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return Config{path, loaded}, nil
}

func decodeConfig(file io.Reader) (*schedulerconfig.KubeSchedulerConfiguration, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxConfigBytes))
	if err != nil {
		return nil, err
	}
	if len(text) == maxConfigBytes {
		return nil, fmt.Errorf("a KubeSchedulerConfiguration may have at most %d MiB", maxConfigBytes>>20)
	}
	config.Register()
	obj, kind, err := scheme.Codecs.UniversalDecoder().Decode(text, nil, nil)
	// These errors quote the whole file, which may be any file.
	if runtime.IsMissingKind(err) || runtime.IsMissingVersion(err) {
		return nil, errors.New("expected a KubeSchedulerConfiguration, but its kind or apiVersion is missing")
	}
	if err != nil {
		return nil, fmt.Errorf("reading a KubeSchedulerConfiguration: %w", err)
	}
	loaded, ok := obj.(*schedulerconfig.KubeSchedulerConfiguration)
	if !ok {
		return nil, fmt.Errorf("expected a KubeSchedulerConfiguration, found %s", kind.Kind)
	}
	loaded.APIVersion = kind.GroupVersion().String()
	return loaded, validation.ValidateKubeSchedulerConfiguration(loaded)
}

// HasProfile reports whether there is a profile for the scheduler name.
func (c Config) HasProfile(schedulerName string) bool {
	if c.loaded == nil {
		return true
	}
	for _, profile := range c.loaded.Profiles {
		if profile.SchedulerName == schedulerName {
			return true
		}
	}
	return false
}

// GetHoldNamespace returns the holdNamespace that all profiles share, or false if no file sets it.
func (c Config) GetHoldNamespace() (string, bool) {
	if c.loaded != nil {
		for _, profile := range c.loaded.Profiles {
			for _, plugin := range profile.PluginConfig {
				if args, ok := plugin.Args.(*config.ReschedulerArgs); ok && args.HoldNamespace != nil {
					return *args.HoldNamespace, true
				}
			}
		}
	}
	return "", false
}

// resolveProfiles returns a configuration that has a profile for each name.
func (c Config) resolveProfiles(schedulerNames []string) (*schedulerconfig.KubeSchedulerConfiguration, error) {
	versioned := &configv1.KubeSchedulerConfiguration{}
	for _, name := range schedulerNames {
		if !c.HasProfile(name) {
			return nil, fmt.Errorf("%s has no profile for the schedulerName %q", c.path, name)
		}
		versioned.Profiles = append(versioned.Profiles, configv1.KubeSchedulerProfile{SchedulerName: &name})
	}
	if c.loaded != nil {
		return c.loaded, nil
	}
	config.Register()
	scheme.Scheme.Default(versioned)
	defaults := &schedulerconfig.KubeSchedulerConfiguration{}
	return defaults, scheme.Scheme.Convert(versioned, defaults, nil)
}
