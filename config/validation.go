package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const maxResourceWeight = 10000

// Complete returns a defaulted, validated copy of the arguments that the
// framework hands to a plugin factory. It accepts nil.
func Complete(obj runtime.Object) (*ReschedulerArgs, error) {
	if obj == nil {
		obj = &ReschedulerArgs{}
	}
	args, ok := obj.DeepCopyObject().(*ReschedulerArgs)
	if !ok {
		return nil, fmt.Errorf("args have type %T, expected ReschedulerArgs", obj)
	}
	args.SetDefaults()
	if err := args.validate().ToAggregate(); err != nil {
		return nil, fmt.Errorf("invalid ReschedulerArgs: %w", err)
	}
	return args, nil
}

func (a *ReschedulerArgs) validate() field.ErrorList {
	var errs field.ErrorList
	addInvalid := func(name string, value any, rule string) {
		errs = append(errs, field.Invalid(field.NewPath(name), value, rule))
	}
	if a.Mode != ModeEnforce && a.Mode != ModeObserve {
		errs = append(errs, field.NotSupported(field.NewPath("mode"), a.Mode, []Mode{ModeEnforce, ModeObserve}))
	}
	for _, name := range a.Profile.MisspelledNames {
		addInvalid("name", name, fmt.Sprintf("no plugin has this name, so its entry would be ignored; write %q", PluginName))
	}
	if *a.MaxWastedRounds < 1 {
		addInvalid("maxWastedRounds", *a.MaxWastedRounds, "must be at least 1")
	}
	const durationRule = "must be a duration with a unit, such as 30s or 2m"
	if d := a.StuckVictimTimeout; d.malformed != "" {
		addInvalid("stuckVictimTimeout", strings.Trim(d.malformed, `"`), durationRule)
	} else if d.Duration <= 0 {
		addInvalid("stuckVictimTimeout", d.Duration.String(), "must be positive")
	}
	if *a.MinTolerationSeconds < 0 {
		addInvalid("minTolerationSeconds", *a.MinTolerationSeconds, "must not be negative")
	}
	if d := a.PreemptionDelay; d.malformed != "" {
		addInvalid("preemptionDelay", strings.Trim(d.malformed, `"`), durationRule)
	} else if d.Duration < 0 {
		addInvalid("preemptionDelay", d.Duration.String(), "must not be negative")
	}
	if s := a.MaxGracePeriodSeconds; s != nil && *s < 1 {
		addInvalid("maxGracePeriodSeconds", *s, "must be at least 1: zero removes a pod from the API while its containers still run")
	}
	if n := a.MaxEvictionsPerMinute; n != nil && *n < 1 {
		addInvalid("maxEvictionsPerMinute", *n, "must be at least 1; leave it out for no limit")
	}
	for _, name := range slices.Sorted(maps.Keys(a.ResourceWeights)) {
		path := field.NewPath("resourceWeights").Key(name)
		if weight := a.ResourceWeights[name]; weight < 0 || weight > maxResourceWeight {
			errs = append(errs, field.Invalid(path, weight, fmt.Sprintf("must be from 0 to %d", maxResourceWeight)))
		}
		if len(content.IsLabelKey(name)) > 0 && len(content.IsDNS1123Subdomain(name)) > 0 || name == string(v1.ResourcePods) {
			errs = append(errs, field.Invalid(path, name, "must name a resource that pods request, or a DeviceClass"))
		}
	}
	for i, key := range a.PodGroupKeys {
		errs = append(errs, metavalidation.ValidateLabelName(key, field.NewPath("podGroupKeys").Index(i))...)
	}
	if name := *a.HoldNamespace; name != "" {
		for _, rule := range validation.ValidateNamespaceName(name, false) {
			addInvalid("holdNamespace", name, rule)
		}
	}
	return errs
}
