package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Duration is a metav1.Duration that leaves a malformed value to validation.
// The decoder's own error would not name the field.
type Duration struct {
	Duration  time.Duration
	malformed string
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(text []byte) error {
	var parsed metav1.Duration
	*d = Duration{}
	if string(text) != "null" && parsed.UnmarshalJSON(text) != nil {
		d.malformed = string(text)
	}
	d.Duration = parsed.Duration
	return nil
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) {
	return metav1.Duration{Duration: d.Duration}.MarshalJSON()
}
