package controlplane

import (
	"context"
	"net/url"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

const anyLoopbackPort = "127.0.0.1:0"

// startEtcd returns the URL for etcd's clients.
func (c *Cluster) startEtcd(ctx context.Context) (string, error) {
	anyPort := []url.URL{{Scheme: "http", Host: anyLoopbackPort}}
	config := embed.NewConfig()
	config.Dir = filepath.Join(c.dir, "etcd")
	config.ListenClientUrls, config.AdvertiseClientUrls = anyPort, anyPort
	config.ListenPeerUrls, config.AdvertisePeerUrls = anyPort, anyPort
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	config.TickMs, config.ElectionMs = 20, 200 // The only member elects itself sooner.
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	c.onStop(etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
		return "http://" + etcd.Clients[0].Addr().String(), nil
	case err := <-etcd.Err():
		return "", err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
