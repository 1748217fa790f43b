//! The protocol between `lab` and the runtime inside the program (`client/channel.cpp`).
//!
//! The program sends a call and waits. Until `lab` returns a value it may command the program to
//! read, write, map or flag its own memory. Everything is in 64-bit little-endian words.
//! The program is not trusted: no length that it sends is allocated unchecked.

use std::io::{ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;

use rustix::event::PollFlags;

use super::call::{Call, Request};
use super::process::ProgramProcess;
use super::program::{ByteMap, ByteSurvey, ProgramMemory, StackFrame};
use super::{Halt, ProgramEnd, fatbin};
use crate::base::value::from_bytes;
use crate::compiler::MAX_PTX_BYTES;

const NAME_BYTES: usize = 48;
const MAX_ARGUMENTS: usize = 12;
const MAX_FRAMES: usize = 64;
const CALL_BYTES: usize = NAME_BYTES + 8 * (2 + MAX_ARGUMENTS + 1 + 2 * MAX_FRAMES);
/// In place of a command's value: a byte follows for each byte of its range.
const LISTED: u64 = 1 << 8;
/// The most runs that a survey sends at once.
const MAX_BATCH: u64 = 512;

#[derive(Clone, Copy)]
enum Verb {
    Return,
    Read,
    Write,
    Map,
    Unmap,
    Print,
    FindHeapBlock,
    Watch,
    Await,
    Survey,
    Hazards,
}

/// Every method fails with the program's ending if it ends, or has to be stopped, meanwhile.
pub struct ProgramChannel<'a> {
    pub process: ProgramProcess<'a>,
    socket: UnixStream,
}

impl<'a> ProgramChannel<'a> {
    /// The socket must not block.
    pub fn new(process: ProgramProcess<'a>, socket: UnixStream) -> ProgramChannel<'a> {
        ProgramChannel { process, socket }
    }

    pub fn next_request(&mut self) -> Result<Request, ProgramEnd> {
        let mut bytes = [0; CALL_BYTES];
        self.process.wait_for(&self.socket, PollFlags::IN)?;
        self.receive(&mut bytes)?;
        let (name, words) = bytes.split_at(NAME_BYTES);
        let function = String::from_utf8_lossy(name).trim_end_matches('\0').to_owned();
        let words: Vec<u64> = from_bytes(words);
        let ([thread, count], rest) = words.split_first_chunk().expect("a call has these words");
        let (arguments, stack) = rest.split_at(MAX_ARGUMENTS);
        let frames = stack[1..].as_chunks().0.iter().take(stack[0] as usize);
        Ok(Request {
            call: Call::decode(&function, arguments.iter().copied().take(*count as usize)),
            function,
            thread: *thread,
            stack: frames
                .map(|&[instruction, stack_pointer]| StackFrame { instruction, stack_pointer })
                .collect(),
        })
    }

    pub fn reply(&mut self, value: u64) -> Result<(), ProgramEnd> {
        self.command(Verb::Return, 0, 0, value)
    }

    fn send_map(&mut self, verb: Verb, address: u64, map: &ByteMap) -> Result<(), ProgramEnd> {
        match map {
            &ByteMap::Uniform { bytes, value } => self.command(verb, address, bytes, value.into()),
            ByteMap::Listed(values) => {
                self.command(verb, address, values.len(), LISTED)?;
                self.send(values)
            }
        }
    }

    fn command(&mut self, verb: Verb, at: u64, bytes: usize, value: u64) -> Result<(), ProgramEnd> {
        self.send([verb as u64, at, bytes as u64, value].map(u64::to_le_bytes).as_flattened())
    }

    fn word(&mut self) -> Result<u64, ProgramEnd> {
        let mut bytes = [0; 8];
        self.receive(&mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), ProgramEnd> {
        while !bytes.is_empty() {
            let sent = self.socket.write(bytes);
            bytes = &bytes[self.moved(sent, PollFlags::OUT)?..];
        }
        Ok(())
    }

    fn receive(&mut self, mut into: &mut [u8]) -> Result<(), ProgramEnd> {
        while !into.is_empty() {
            let received = self.socket.read(into);
            into = &mut into[self.moved(received, PollFlags::IN)?..];
        }
        Ok(())
    }

    fn moved(
        &mut self,
        count: std::io::Result<usize>,
        ready: PollFlags,
    ) -> Result<usize, ProgramEnd> {
        match count {
            Ok(count @ 1..) => Ok(count),
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                self.process.wait_for(&self.socket, ready).map(|()| 0)
            }
            _ => Err(self.process.wait_for_end()),
        }
    }
}

impl ProgramMemory for ProgramChannel<'_> {
    fn read(&mut self, address: u64, into: &mut [u8]) -> Result<bool, ProgramEnd> {
        self.command(Verb::Read, address, into.len(), 0)?;
        self.receive(into)?;
        Ok(self.word()? != 0)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<bool, ProgramEnd> {
        self.command(Verb::Write, address, bytes.len(), 0)?;
        self.send(bytes)?;
        Ok(self.word()? != 0)
    }

    fn map(&mut self, address: u64, bytes: usize) -> Result<bool, ProgramEnd> {
        self.command(Verb::Map, address, bytes, 0)?;
        Ok(self.word()? != 0)
    }

    fn unmap(&mut self, address: u64, bytes: usize) -> Result<(), ProgramEnd> {
        self.command(Verb::Unmap, address, bytes, 0)
    }

    fn print(&mut self, text: &str) -> Result<(), ProgramEnd> {
        self.command(Verb::Print, 0, text.len(), self.process.is_stderr_aside.into())?;
        self.send(text.as_bytes())
    }

    fn heap_block_at(&mut self, address: u64) -> Result<Option<Range<u64>>, ProgramEnd> {
        self.command(Verb::FindHeapBlock, address, 0, 0)?;
        let start = self.word()?;
        let block = start..start.saturating_add(self.word()?);
        Ok(block.contains(&address).then_some(block))
    }

    fn ptx_at(&mut self, fat_binary: u64) -> Result<Option<String>, ProgramEnd> {
        let mut header = [0; fatbin::HEADER_BYTES];
        self.read(fat_binary, &mut header)?;
        let Some(size) = fatbin::entries_bytes(&header) else { return Ok(None) };
        if size > MAX_PTX_BYTES {
            let most = MAX_PTX_BYTES >> 20;
            let why = format!("a file compiles to more than {most} MiB of PTX: split it");
            return Err(ProgramEnd::Stopped(Halt::TooLarge(why)));
        }
        let mut entries = vec![0; size as usize];
        self.read(fat_binary.wrapping_add(header.len() as u64), &mut entries)?;
        Ok(fatbin::ptx(&entries))
    }

    fn watch(&mut self, address: u64, flags: &ByteMap) -> Result<(), ProgramEnd> {
        self.send_map(Verb::Watch, address, flags)
    }

    fn await_reads(&mut self, address: u64, bytes: usize) -> Result<(), ProgramEnd> {
        self.command(Verb::Await, address, bytes, 0)
    }

    fn survey(
        &mut self,
        address: u64,
        bytes: usize,
        which: ByteSurvey,
    ) -> Result<Vec<Range<usize>>, ProgramEnd> {
        self.command(Verb::Survey, address, bytes, which as u64)?;
        let mut runs: Vec<Range<usize>> = Vec::new();
        while let count @ 1.. = self.word()?.min(MAX_BATCH) {
            let mut batch = vec![0; 16 * count as usize];
            self.receive(&mut batch)?;
            for &[start, len] in from_bytes::<u64>(&batch).as_chunks().0 {
                let start = start.wrapping_sub(address) as usize;
                let run = start..start.saturating_add(len as usize).min(bytes);
                if !run.is_empty() && runs.last().is_none_or(|last| last.end <= start) {
                    runs.push(run);
                }
            }
        }
        Ok(runs)
    }

    fn set_hazards(&mut self, address: u64, hazards: &ByteMap) -> Result<(), ProgramEnd> {
        self.send_map(Verb::Hazards, address, hazards)
    }

    fn end(&self) -> Option<ProgramEnd> {
        self.process.ending().or(self.process.halt().map(ProgramEnd::Stopped))
    }

    fn excuse_wait(&mut self) {
        self.process.clock.skip();
    }

    fn count_as_copying(&mut self, is_copying: bool) {
        self.process.clock.count_as_copying(is_copying);
    }
}
