package snapshot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"
	coschedulingscheme "sigs.k8s.io/scheduler-plugins/pkg/generated/clientset/versioned/scheme"
)

// concurrentLists keeps the load on the API server near that of kubectl get.
const concurrentLists = 4

// Fetch lists all Kinds. It needs nodes and pods, and does without any other
// kind that the cluster does not serve or the user may not list.
func Fetch(ctx context.Context, config *rest.Config, serverVersion string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	origin := &Origin{TakenAt: time.Now().UTC().Truncate(time.Second), ServerVersion: serverVersion}

	lists, forbidden := make([][]Entry, len(Kinds)), make([]bool, len(Kinds))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, kind := range Kinds {
		group.Go(func() (err error) {
			lists[i], err = listKind(ctx, config, kind)
			optional := kind != getKindOfType[*v1.Node]() && kind != getKindOfType[*v1.Pod]()
			forbidden[i] = apierrors.IsForbidden(err)
			if err == nil || optional && (forbidden[i] || apierrors.IsNotFound(err)) {
				return nil
			}
			return fmt.Errorf("listing %s: %w", kind.resourceName(), err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, kind := range Kinds {
		if forbidden[i] {
			origin.Forbidden = append(origin.Forbidden, kind.getUniqueName())
		}
	}
	return New(slices.Concat(lists...), origin)
}

func listKind(ctx context.Context, config *rest.Config, kind *Kind) (entries []Entry, err error) {
	version := kind.GroupVersion()
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	parameters := scheme.ParameterCodec
	if version == coscheduling.SchemeGroupVersion {
		config.NegotiatedSerializer, parameters = coschedulingscheme.Codecs.WithoutConversion(), coschedulingscheme.ParameterCodec
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.Get().Resource(kind.resourceName()).VersionedParams(&options, parameters).Do(ctx).Get()
	})
	// Each item is copied, or one that is kept would retain its page of finished pods.
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if pod, ok := item.(*v1.Pod); ok && podutil.IsPodTerminal(pod) && !hasRecord(pod) {
			return nil
		}
		entry := Entry{Object: item.(Object), Source: config.Host}
		if err := Prepare(entry.Object, ""); err != nil {
			return entry.WrapError(err)
		}
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}
