//! The dashboard's HTTP server. Every request needs the token, and a `Host` that means this server.

use std::collections::VecDeque;
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use serde::{Deserialize, Serialize};
use tautline_analysis::live::intake::Intake;
use tautline_analysis::live::{Secret, port};
use tautline_analysis::sync::lock;
use tautline_logformat::Problem;
use tautline_render::live::{Board, Listed, SCRIPTS};
use tautline_render::report::{Page, Source, render};

/// A further connection closes the oldest. A browser just opens another.
const MOST_CONNECTIONS: usize = 64;

pub struct Dashboard {
    /// With the token.
    pub url: String,
    board: Arc<Mutex<Board>>,
}

impl Dashboard {
    /// Serves at `address`, for as long as the process lasts.
    pub fn start(address: Option<&str>, intake: &Arc<Intake>) -> Result<Self> {
        let board = Arc::default();
        let url = start(address.unwrap_or(port::PRIVATE), &board, intake)?;
        Ok(Self { url, board })
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }
}

struct Server {
    board: Arc<Mutex<Board>>,
    intake: Arc<Intake>,
    token: Secret,
    /// `TAUTLINE_TOKEN`, which a scraper can be given in advance.
    shared: Option<Secret>,
    /// The host as the user named it.
    name: String,
    loopback: bool,
}

type Shared = State<Arc<Server>>;
type Answer = Result<Response, StatusCode>;

/// Returns the dashboard's URL.
fn start(address: &str, board: &Arc<Mutex<Board>>, intake: &Arc<Intake>) -> Result<String> {
    let listener = port::bind(address)?;
    let local = listener.local_addr()?;
    let server = Arc::new(Server {
        board: board.clone(),
        intake: intake.clone(),
        token: Secret::random()?,
        shared: Secret::from_environment(),
        name: address.rsplit_once(':').map_or(address, |parts| parts.0).into(),
        loopback: local.ip().is_loopback(),
    });
    let url = format!("http://{}/{}/", port::from_here(local), server.token.reveal());
    serve(listener, routes(server))?;
    Ok(url)
}

fn routes(server: Arc<Server>) -> Router {
    let mut routes = Router::new()
        .route("/{token}", get(add_slash))
        .route("/{token}/", get(shell))
        .route("/{token}/data", get(data))
        .route("/{token}/report", get(report))
        .route("/{token}/metrics", get(metrics))
        .route("/metrics", get(metrics));
    for (name, text) in SCRIPTS {
        let script = ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], text);
        routes = routes.route(&format!("/{{token}}/{name}"), get(script));
    }
    routes.layer(middleware::from_fn_with_state(server.clone(), guard)).with_state(server)
}

/// Answers on a thread of its own.
fn serve(listener: TcpListener, routes: Router) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let mut open = VecDeque::new();
    let listener = listener.tap_io(move |socket| {
        open.extend(socket.as_fd().try_clone_to_owned().map(TcpStream::from));
        for oldest in open.drain(..open.len().saturating_sub(MOST_CONNECTIONS)) {
            let _ = oldest.shutdown(Shutdown::Both);
        }
    });
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(())
}

fn refusal(server: &Server, request: &Request) -> Option<Response> {
    let field = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    if !field(header::HOST).is_some_and(|host| server.answers_to(host)) {
        let advice = "This server does not answer to that host name.\n";
        return Some((StatusCode::FORBIDDEN, advice).into_response());
    }
    let in_path = request.uri().path().split('/').nth(1).is_some_and(|it| server.token.is(it));
    let bearer = field(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|it| it.1);
    let known = |offered| server.shared.iter().chain([&server.token]).any(|it| it.is(offered));
    let scrapes = request.uri().path() == "/metrics" && bearer.is_some_and(known);
    let advice = "Open the URL that tautline printed, with its token. Add `metrics` to it, or ask \
                  for /metrics with `Authorization: Bearer` and TAUTLINE_TOKEN.\n";
    let refusal = (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice);
    (!in_path && !scrapes).then(|| refusal.into_response())
}

async fn guard(State(server): Shared, request: Request, next: Next) -> Response {
    if let Some(refusal) = refusal(&server, &request) {
        return refusal;
    }
    let mut response = next.run(request).await;
    response.headers_mut().extend(
        [
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::X_FRAME_OPTIONS, "DENY"),
        ]
        .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    response
}

/// The stretch that a request is about, in nanoseconds from the start of the run.
#[derive(Default, Deserialize)]
#[serde(default)]
struct View {
    /// Its end. Without one it is the newest window's.
    until: Option<u64>,
    /// Its length. Without one it goes back as far as the history.
    span: Option<u64>,
    /// Nothing before this counts.
    from: u64,
}

impl Server {
    /// A page of another site can point a name of its own at this address, but not an address.
    fn answers_to(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.loopback,
            Err(_) => {
                ["localhost", &self.name].iter().any(|it| authority.host().eq_ignore_ascii_case(it))
            }
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let mut problems = self.intake.problems();
        problems.extend_from_slice(&lock(&self.board).problems);
        problems
    }

    fn page(&self, view: &View) -> Option<Page> {
        let board = lock(&self.board);
        let ((title, config), newest) = (board.run.clone()?, board.history.span()?.1);
        let until = view.until.unwrap_or(newest).min(newest);
        let from = until.saturating_sub(view.span.unwrap_or(until)).max(view.from);
        let stretch = board.history.stretch(from, until);
        drop(board);
        stretch.page(&title, self.intake.catalog(), &config, self.problems())
    }
}

/// The page finds its scripts and data beside its own URL, so that must end in a slash.
async fn add_slash(State(server): Shared) -> Redirect {
    Redirect::temporary(&format!("{}/", server.token.reveal()))
}

async fn shell() -> Answer {
    Ok(html(Source::Module("./main.js"))?.into_response())
}

async fn data(State(server): Shared, Query(view): Query<View>) -> Answer {
    #[derive(Serialize)]
    struct Data {
        /// The start and end of the history.
        kept: Option<(u64, u64)>,
        stall: Option<String>,
        alerts: VecDeque<Listed>,
        page: Option<Page>,
    }
    let page = server.page(&view);
    let board = lock(&server.board);
    let (kept, stall, alerts) = (board.history.span(), board.stall.clone(), board.alerts.clone());
    drop(board);
    let json = serde_json::to_vec(&Data { kept, stall, alerts, page }).map_err(broken)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

async fn report(State(server): Shared, Query(view): Query<View>) -> Answer {
    let page = server.page(&view).ok_or(StatusCode::NOT_FOUND)?;
    let download = [(header::CONTENT_DISPOSITION, "attachment; filename=\"tautline-report.html\"")];
    Ok((download, html(Source::Embedded(&page))?).into_response())
}

async fn metrics(State(server): Shared) -> Answer {
    let board = lock(&server.board);
    let (metrics, health, held_ns) = (board.metrics.clone(), board.health.clone(), board.held_ns);
    drop(board);
    let text = metrics.encode(&health, held_ns, &server.intake.catalog(), &server.problems());
    let kind =
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, text.map_err(broken)?).into_response())
}

fn html(source: Source<'_>) -> Result<Html<Vec<u8>>, StatusCode> {
    let mut html = Vec::new();
    render(&mut html, source).map(|()| Html(html)).map_err(broken)
}

/// Writing to memory does not fail.
fn broken<E>(_: E) -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}
