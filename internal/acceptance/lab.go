package acceptance

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// driver defines the functions that a Lab calls in the page.
//
//go:embed lab.js
var driver string

// A Lab is JupyterLab in headless Chromium, with one notebook open.
type Lab struct {
	tab     context.Context
	closers []func()
}

// Open starts JupyterLab on loopback, in the notebook's folder, and opens the
// notebook. Its saved outputs are sanitised unless it is trusted.
func (s Site) Open(ctx context.Context, notebook string, trusted bool) (_ *Lab, err error) {
	l := &Lab{}
	defer func() {
		if err != nil {
			l.Close()
			log, _ := os.ReadFile(s.path("lab.log"))
			err = fmt.Errorf("%w\n%s", err, log)
		}
	}()
	if trusted {
		if err := run(s.Command(ctx, "jupyter", "trust", notebook)); err != nil {
			return nil, err
		}
	}
	address, err := l.serve(ctx, s, notebook)
	if err != nil {
		return nil, err
	}
	if err := l.browse(ctx, address); err != nil {
		return nil, err
	}
	return l, l.Call(nil, "opened")
}

// Close ends the browser, the server and its kernel.
func (l *Lab) Close() {
	for i := range l.closers {
		l.closers[len(l.closers)-1-i]()
	}
}

// serve starts the server as `ulplab lab` does for a user, and returns the notebook's URL.
func (l *Lab) serve(ctx context.Context, s Site, notebook string) (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	free.Close()
	log, err := os.Create(s.path("lab.log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	token := rand.Text()
	cmd := s.Command(ctx, s.Program(), "lab", "--no-browser", "--ip=127.0.0.1", "--port="+strconv.Itoa(free.Addr().(*net.TCPAddr).Port),
		"--ServerApp.port_retries=0", "--ServerApp.root_dir="+filepath.Dir(notebook), "--IdentityProvider.token="+token,
		"--LabApp.expose_app_in_browser=True", "--ServerApp.jpserver_extensions=jupyter_lsp=False",
		// These would reach for the network.
		"--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
		"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
	cmd.Stdout, cmd.Stderr = log, log
	if err := errors.Join(s.configure(), cmd.Start()); err != nil {
		return "", err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		close(ended)
	}()
	l.closers = append(l.closers, func() {
		if cmd.Process.Signal(syscall.SIGTERM) != nil {
			_ = cmd.Process.Kill() // it has ended, or this is Windows
		}
		<-ended
	})
	for {
		if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
			conn.Close()
			return fmt.Sprintf("http://%s/lab/tree/%s?token=%s", free.Addr(), url.PathEscape(filepath.Base(notebook)), token), nil
		}
		select {
		case <-ended:
			return "", errors.New("JupyterLab ended before it listened")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// configure has JupyterLab draw every cell, in view or not, and show no pop-up.
func (s Site) configure() error {
	for name, settings := range map[string]string{
		"notebook-extension/tracker":      `{"windowingMode": "none", "scrollPastEnd": false}`,
		"apputils-extension/notification": `{"fetchNews": "false", "checkForUpdates": false}`,
		"apputils-extension/themes":       `{}`,
	} {
		path := s.path("config/lab/user-settings/@jupyterlab/" + name + ".jupyterlab-settings")
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(settings), 0o600)); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.path("config/lab/workspaces"))
}

const windowWidth, windowHeight = 1200, 900

func (l *Lab) browse(ctx context.Context, address string) error {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(windowWidth, windowHeight),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(2*time.Minute))
	if path, err := exec.LookPath("chromium"); err == nil {
		options = append(options, chromedp.ExecPath(path))
	}
	if os.Geteuid() == 0 { // Chromium will not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	browser, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	tab, closeTab := chromedp.NewContext(browser)
	l.tab, l.closers = tab, append(l.closers, closeBrowser, closeTab)
	if err := chromedp.Do(tab, chromedp.Navigate(address)); err != nil {
		return err
	}
	_, err := chromedp.Run(tab, chromedp.Evaluate[bool](driver+"; true"))
	return err
}

// Call calls a function of lab.js and stores its result in v, unless v is nil.
func (l *Lab) Call(v any, function string, args ...any) error {
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		return err
	}
	call := fmt.Sprintf("lab.%s(...%s).then(v => JSON.stringify(v ?? null))", function, list)
	text, err := chromedp.Run(l.tab, chromedp.Evaluate[string](call, chromedp.EvalAwaitPromise))
	if err != nil || v == nil {
		return err
	}
	return json.Unmarshal([]byte(text), v)
}

// Screenshots returns the whole notebook in the theme "Light" or "Dark", as
// PNG images of at most pageHeight pixels each.
func (l *Lab) Screenshots(theme string, pageHeight int) ([][]byte, error) {
	var height int
	if err := errors.Join(l.Call(nil, "theme", theme), l.Call(&height, "height")); err != nil {
		return nil, err
	}
	if err := chromedp.Do(l.tab, chromedp.EmulateViewport(windowWidth, int64(height)), chromedp.Sleep(time.Second)); err != nil {
		return nil, err
	}
	var images [][]byte
	for top := 0; top < height; top += pageHeight {
		clip := &page.Viewport{Y: float64(top), Width: windowWidth, Height: float64(min(pageHeight, height-top)), Scale: 1}
		shot, err := chromedp.Call(l.tab, page.CaptureScreenshot, page.CaptureScreenshotParams{Clip: clip})
		if err != nil {
			return nil, err
		}
		images = append(images, shot.Data)
	}
	return images, nil
}
