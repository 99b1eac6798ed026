//! The OTF2 library, loaded at run time. All of this crate's `unsafe` is here.
//!
//! Every call names its C function and gives the types of that function in OTF2 3's headers.
//! Every callback only appends to the `Vec` that it is given, which outlives the reading.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;

use super::items::{Claimed, Definition, Event};

type Handle = *mut c_void;
type Callback = *const c_void;

const NAMES: [&str; 6] = [
    "libopen-trace-format2.so.10",
    "libotf2.so.10",
    "libotf2.10.dylib",
    "libopen-trace-format2.so",
    "libotf2.so",
    "libotf2.dylib",
];

/// Calls `OTF2_<name>`, as in `call!("Reader_Close"(reader => Handle) -> c_int)`.
macro_rules! call {
    ($name:literal $(+ $suffix:literal)* ($($value:expr => $type:ty),*) -> $result:ty) => {{
        let name = concat!("OTF2_", $name, $($suffix,)* "\0").as_bytes();
        let library = library()?;
        // SAFETY: the types are the header's, and each handle is live until it is closed below.
        unsafe {
            let function = library.get::<unsafe extern "C" fn($($type),*) -> $result>(name);
            let missing = |error| format!("the OTF2 library is not version 3: {error}");
            function.map_err(missing)?($($value),*)
        }
    }};
}

/// Registers callbacks that each append one item. They all take `$common` first.
macro_rules! callbacks {
    ($setter:literal, $table:ident, $common:tt, $data:ident: $item:ty;
     $($name:literal $own:tt => $make:expr;)*) => {
        $(callbacks!(@one $setter, $table, $common, $data: $item, $name $own => $make);)*
    };
    (@one $setter:literal, $table:ident, ($($common:ident: $common_type:ty),*),
     $data:ident: $item:ty, $name:literal ($($own:tt: $own_type:ty),*) => $make:expr) => {{
        extern "C" fn callback($($common: $common_type,)* $($own: $own_type),*) -> c_int {
            // SAFETY: this is the `Vec` that was registered, and nothing else uses it meanwhile.
            // Pointers from the library are valid for their stated lengths during the callback.
            unsafe { (*$data.cast::<Vec<$item>>()).push($make) };
            0
        }
        let callback = callback as Callback;
        call!($setter + $name + "Callback"($table => Handle, callback => Callback) -> c_int);
    }};
}

fn library() -> Result<&'static Library, String> {
    static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();
    let load = || {
        let chosen = std::env::var_os("TAUTLINE_OTF2_LIBRARY");
        let names = chosen.map_or(NAMES.map(OsString::from).to_vec(), |name| vec![name]);
        // SAFETY: loading runs the initialisers of the OTF2 library, which have no preconditions.
        names.iter().find_map(|name| unsafe { Library::new(name) }.ok()).ok_or(format!(
            "reading OTF2 needs the OTF2 library, version 3, and {:?} cannot be loaded: install \
             libopen-trace-format2-dev (Debian, Ubuntu) or otf2 (Fedora, Homebrew, Spack), or set \
             TAUTLINE_OTF2_LIBRARY to the library's path",
            names[0]
        ))
    };
    LIBRARY.get_or_init(load).as_ref().map_err(String::clone)
}

fn check(code: c_int) -> Result<(), String> {
    if code == 0 {
        return Ok(());
    }
    let description = call!("Error_GetDescription"(code => c_int) -> *const c_char);
    // SAFETY: the library's descriptions are static strings.
    Err(unsafe { text(description) })
}

unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller gives null or a string that ends in a zero.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

fn live(handle: Handle, what: &str) -> Result<Handle, String> {
    if handle.is_null() { Err(format!("the OTF2 library cannot open {what}")) } else { Ok(handle) }
}

/// Keeps the library from printing errors that it also returns.
extern "C" fn quiet(
    _: Handle,
    _: Handle,
    _: u64,
    _: Handle,
    code: c_int,
    _: Handle,
    _: Handle,
) -> c_int {
    code
}

pub struct Archive(Handle);

impl Archive {
    pub fn open(anchor: &Path) -> Result<Self, String> {
        let path =
            CString::new(anchor.as_os_str().as_encoded_bytes()).map_err(|e| e.to_string())?;
        let quiet = quiet as Callback;
        call!("Error_RegisterCallback"(quiet => Callback, null_mut() => Handle) -> Handle);
        let reader = call!("Reader_Open"(path.as_ptr() => *const c_char) -> Handle);
        let archive = Self(live(reader, "it")?);
        check(call!("Reader_SetSerialCollectiveCallbacks"(archive.0 => Handle) -> c_int))?;
        Ok(archive)
    }

    pub fn definitions(&self) -> Result<Vec<Definition>, String> {
        let reader = call!("Reader_GetGlobalDefReader"(self.0 => Handle) -> Handle);
        let reader = live(reader, "the *.def file beside it")?;
        let (mut definitions, mut read) = (Vec::<Definition>::new(), 0);
        let (table, data) = (definition_callbacks()?, (&raw mut definitions).cast());
        let registered = call!("Reader_RegisterGlobalDefCallbacks"(
            self.0 => Handle, reader => Handle, table => Handle, data => Handle
        ) -> c_int);
        call!("GlobalDefReaderCallbacks_Delete"(table => Handle) -> ());
        check(registered)?;
        let code = call!("Reader_ReadAllGlobalDefinitions"(
            self.0 => Handle, reader => Handle, &raw mut read => *mut u64
        ) -> c_int);
        check(code).map_err(|cause| format!("the *.def file beside it is damaged: {cause}"))?;
        Ok(definitions)
    }

    pub fn select(&self, locations: impl Iterator<Item = u64>) -> Result<(), String> {
        for location in locations {
            check(call!("Reader_SelectLocation"(self.0 => Handle, location => u64) -> c_int))?;
        }
        // Local definitions are optional.
        call!("Reader_OpenDefFiles"(self.0 => Handle) -> c_int);
        check(call!("Reader_OpenEvtFiles"(self.0 => Handle) -> c_int))
    }

    /// The location's events of known kinds, with their times in ticks, up to any error. Beside
    /// them, how many events it has of any kind.
    pub fn events(&self, location: u64) -> (Vec<(u64, Event)>, Result<u64, String>) {
        let mut events = Vec::new();
        let outcome = self.read_events(location, &mut events);
        (events, outcome)
    }

    fn read_events(&self, location: u64, events: &mut Vec<(u64, Event)>) -> Result<u64, String> {
        let mut read = 0;
        // They hold the mapping tables and clock offsets that the library applies to the events.
        let local = call!("Reader_GetDefReader"(self.0 => Handle, location => u64) -> Handle);
        if !local.is_null() {
            let code = call!("Reader_ReadAllLocalDefinitions"(
                self.0 => Handle, local => Handle, &raw mut read => *mut u64
            ) -> c_int);
            call!("Reader_CloseDefReader"(self.0 => Handle, local => Handle) -> c_int);
            check(code)?;
        }
        let reader =
            live(call!("Reader_GetEvtReader"(self.0 => Handle, location => u64) -> Handle), "it")?;
        let (table, data) = (event_callbacks()?, std::ptr::from_mut(events).cast());
        let registered = call!("Reader_RegisterEvtCallbacks"(
            self.0 => Handle, reader => Handle, table => Handle, data => Handle
        ) -> c_int);
        call!("EvtReaderCallbacks_Delete"(table => Handle) -> ());
        check(registered)?;
        let code = call!("Reader_ReadAllLocalEvents"(
            self.0 => Handle, reader => Handle, &raw mut read => *mut u64
        ) -> c_int);
        call!("Reader_CloseEvtReader"(self.0 => Handle, reader => Handle) -> c_int);
        check(code).map(|()| read)
    }

    fn close(&mut self) -> Result<(), String> {
        check(call!("Reader_Close"(self.0 => Handle) -> c_int))
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        // Nothing was written, so nothing is lost if this fails.
        let _ = self.close();
    }
}

fn definition_callbacks() -> Result<Handle, String> {
    use Definition::*;

    let table = call!("GlobalDefReaderCallbacks_New"() -> Handle);
    callbacks! {
        "GlobalDefReaderCallbacks_Set", table, (data: Handle), data: Definition;
        "ClockProperties"(per_second: u64, start: u64, length: u64, _: u64) =>
            Clock { per_second, end: start.saturating_add(length) };
        "String"(id: u32, string: *const c_char) => Text { id, text: text(string) };
        "SystemTreeNode"(id: u32, name: u32, _: u32, parent: u32) => Node { id, name, parent };
        "LocationGroup"(id: u32, name: u32, _: u8, node: u32, _: u32) => Process { id, name, node };
        "Location"(id: u64, name: u32, kind: u8, events: u64, process: u32) =>
            Location { id, name, kind, events, process };
        "Region"(
            id: u32, name: u32, _: u32, _: u32, role: u8, paradigm: u8,
            _: u32, _: u32, _: u32, _: u32
        ) => Region { id, name, role, paradigm };
        "Group"(
            id: u32, _: u32, kind: u8, paradigm: u8, flags: u32, count: u32, first: *const u64
        ) => {
            let members = (0..count as usize).map(|at| *first.add(at)).collect();
            Group { id, kind, paradigm, flags, members }
        };
        "Comm"(id: u32, _: u32, group: u32, _: u32, _: u32) =>
            Communicator { id, groups: vec![group] };
        "InterComm"(id: u32, _: u32, a: u32, b: u32, _: u32, _: u32) =>
            Communicator { id, groups: vec![a, b] };
    }
    Ok(table)
}

fn event_callbacks() -> Result<Handle, String> {
    use Event::*;

    let table = call!("EvtReaderCallbacks_New"() -> Handle);
    callbacks! {
        "EvtReaderCallbacks_Set", table,
        (_location: u64, time: u64, _position: u64, data: Handle, _attributes: Handle),
        data: (u64, Event);
        "Enter"(region: u32) => (time, Enter { region });
        "Leave"(region: u32) => (time, Leave { region });
        "MpiSend"(peer: u32, comm: u32, tag: u32, bytes: u64) =>
            (time, Send { peer, comm, tag, bytes, request: None });
        "MpiIsend"(peer: u32, comm: u32, tag: u32, bytes: u64, request: u64) =>
            (time, Send { peer, comm, tag, bytes, request: Some(request) });
        "MpiIsendComplete"(request: u64) => (time, SendComplete { request });
        "MpiIrecvRequest"(request: u64) => (time, Post { request });
        "MpiRecv"(peer: u32, comm: u32, tag: u32, _: u64) =>
            (time, Receive { peer, comm, tag, request: None });
        "MpiIrecv"(peer: u32, comm: u32, tag: u32, _: u64, request: u64) =>
            (time, Receive { peer, comm, tag, request: Some(request) });
        "MpiRequestCancelled"(request: u64) => (time, Cancel { request });
        "MpiCollectiveBegin"() => (time, CollectiveBegin);
        "MpiCollectiveEnd"(operation: u8, comm: u32, root: u32, sent: u64, got: u64) =>
            (time, Collective { operation, comm, root, moved: [sent > 0, got > 0], request: None });
        "NonBlockingCollectiveRequest"(request: u64) => (time, Post { request });
        "NonBlockingCollectiveComplete"(
            operation: u8, comm: u32, root: u32, sent: u64, got: u64, request: u64
        ) => {
            let (moved, request) = ([sent > 0, got > 0], Some(request));
            (time, Collective { operation, comm, root, moved, request })
        };
        "ThreadTeamBegin"(team: u32) => (time, TeamBegin { team });
        "ThreadTeamEnd"(_: u32) => (time, TeamEnd);
        "ThreadFork"(_: u8, _: u32) => (time, Fork);
    }
    ordinary_callbacks(table)?;
    // A library before version 3.1 lacks these, and skips their events as unknown.
    let _ = claim_callbacks(table);
    Ok(table)
}

/// Registers the events of `MPI_Mprobe`, `MPI_Mrecv` and their non-blocking kin.
fn claim_callbacks(table: Handle) -> Result<(), String> {
    use Event::*;

    callbacks! {
        "EvtReaderCallbacks_Set", table,
        (_location: u64, time: u64, _position: u64, data: Handle, _attributes: Handle),
        data: (u64, Event);
        "MpiProbe"(peer: u32, comm: u32, tag: u32, message: u64) =>
            (time, if message == u64::MAX { Other } else { Claim { peer, comm, tag, message } });
        "MpiMrecv"(message: u64, _: u64) => (time, ReceiveClaimed(Claimed::Message(message)));
        "MpiImrecvRequest"(message: u64, request: u64) => (time, PostClaimed { message, request });
        "MpiImrecv"(request: u64, _: u64) => (time, ReceiveClaimed(Claimed::Request(request)));
    }
    Ok(())
}

/// Registers the events that hide no wait for another location, so that they are not unknown.
fn ordinary_callbacks(table: Handle) -> Result<(), String> {
    use Event::Other;

    callbacks! {
        "EvtReaderCallbacks_Set", table,
        (_location: u64, time: u64, _position: u64, data: Handle, _attributes: Handle),
        data: (u64, Event);
        "ProgramBegin"(_: u32, _: u32, _: *const u32) => (time, Other);
        "ProgramEnd"(_: i64) => (time, Other);
        "MeasurementOnOff"(_: u8) => (time, Other);
        "BufferFlush"(_: u64) => (time, Other);
        "Metric"(_: u32, _: u8, _: Handle, _: Handle) => (time, Other);
        "ParameterString"(_: u32, _: u32) => (time, Other);
        "ParameterInt"(_: u32, _: i64) => (time, Other);
        "ParameterUnsignedInt"(_: u32, _: u64) => (time, Other);
        "CallingContextSample"(_: u32, _: u32, _: u32) => (time, Other);
        "CommCreate"(_: u32) => (time, Other);
        "CommDestroy"(_: u32) => (time, Other);
        "MpiRequestTest"(_: u64) => (time, Other);
        "RmaWinCreate"(_: u32) => (time, Other);
        "RmaWinDestroy"(_: u32) => (time, Other);
        "ThreadCreate"(_: u32, _: u64) => (time, Other);
        "ThreadBegin"(_: u32, _: u64) => (time, Other);
        "ThreadEnd"(_: u32, _: u64) => (time, Other);
        "ThreadJoin"(_: u8) => (time, Other);
        "IoCreateHandle"(_: u32, _: u8, _: u32, _: u32) => (time, Other);
        "IoDestroyHandle"(_: u32) => (time, Other);
        "IoDuplicateHandle"(_: u32, _: u32, _: u32) => (time, Other);
        "IoSeek"(_: u32, _: i64, _: u8, _: u64) => (time, Other);
        "IoChangeStatusFlags"(_: u32, _: u32) => (time, Other);
        "IoDeleteFile"(_: u8, _: u32) => (time, Other);
        "IoOperationBegin"(_: u32, _: u8, _: u32, _: u64, _: u64) => (time, Other);
        "IoOperationTest"(_: u32, _: u64) => (time, Other);
        "IoOperationIssued"(_: u32, _: u64) => (time, Other);
        "IoOperationComplete"(_: u32, _: u64, _: u64) => (time, Other);
        "IoOperationCancelled"(_: u32, _: u64) => (time, Other);
    }
    Ok(())
}
