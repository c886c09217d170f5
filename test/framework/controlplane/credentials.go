package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// credentials are one cluster's secrets. A single key serves TLS and signs
// service-account tokens; it is ECDSA because RSA keys are slow to make.
type credentials struct {
	certPEM                      []byte
	adminToken, schedulerToken   string
	certFile, keyFile, tokenFile string
}

func newCredentials(dir string) (*credentials, error) {
	certPEM, keyPEM, err := newLoopbackCertificate()
	if err != nil {
		return nil, err
	}
	c := &credentials{
		certPEM:        certPEM,
		adminToken:     rand.Text(),
		schedulerToken: rand.Text(),
		certFile:       filepath.Join(dir, "serving.crt"),
		keyFile:        filepath.Join(dir, "serving.key"),
		tokenFile:      filepath.Join(dir, "tokens.csv"),
	}
	tokens := fmt.Appendf(nil, "%s,admin,admin,%s\n%s,%s,scheduler\n",
		c.adminToken, user.SystemPrivilegedGroup, c.schedulerToken, user.KubeScheduler)
	return c, errors.Join(
		os.WriteFile(c.certFile, certPEM, 0o600),
		os.WriteFile(c.keyFile, keyPEM, 0o600),
		os.WriteFile(c.tokenFile, tokens, 0o600),
	)
}

func newLoopbackCertificate() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test-cluster"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), keyPEM, err
}
