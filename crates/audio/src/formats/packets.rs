//! The packets of one track, with a look ahead.

use std::collections::VecDeque;
use std::io::ErrorKind;

use symphonia::core::errors::{Error, SeekErrorKind};
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo};
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

use super::container::Container;
use super::part::Part;
use super::track::cause;
use crate::Cause;
use crate::input::Input;

/// A packet need not state its duration, and none is longer than this.
const LAST_PACKET_S: f64 = 0.5;

pub(super) enum Next {
    Packet(Packet),
    /// Another Ogg stream starts.
    Link,
    /// `early` says that the container itself shows a cut.
    End {
        early: bool,
    },
}

/// How to get to a later time without decoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seeking {
    Never,
    Jump,
    /// For Matroska, which often has no index.
    PassPackets,
}

pub(super) struct Packets {
    container: Container,
    format: Box<dyn FormatReader>,
    pub(super) seeking: Seeking,
    /// The bytes under the demuxer, where it gets those of only one of several joined files.
    part: Option<Part>,
    track_id: Option<u32>,
    /// Packets that were read ahead, and then what came in place of one.
    ahead: VecDeque<Packet>,
    stop: Option<Next>,
    earliest_of_others: Option<Timestamp>,
    /// When the last packet of any track ends.
    latest: Timestamp,
}

impl Packets {
    pub(super) fn new(
        container: Container,
        format: Box<dyn FormatReader>,
        seeking: Seeking,
        part: Option<Part>,
    ) -> Self {
        Self {
            container,
            format,
            seeking,
            part,
            track_id: None,
            ahead: VecDeque::new(),
            stop: None,
            earliest_of_others: None,
            latest: Timestamp::ZERO,
        }
    }

    pub(super) fn format(&self) -> &dyn FormatReader {
        &*self.format
    }

    /// Chooses the track.
    pub(super) fn follow(&mut self, track_id: u32) {
        self.track_id = Some(track_id);
    }

    /// The earliest time in the packets of other tracks that have been passed.
    pub(super) fn earliest_of_others(&self) -> Option<Timestamp> {
        self.earliest_of_others
    }

    /// At least the next `count` packets, or those before the end.
    pub(super) fn look_ahead(&mut self, count: usize) -> Result<&mut VecDeque<Packet>, Cause> {
        while self.ahead.len() < count && self.stop.is_none() {
            match self.format.next_packet() {
                // A CAF file of unknown length ends in empty packets.
                Ok(Some(packet)) if !(self.container == Container::Caf && packet.data.is_empty()) => self.take(packet),
                Ok(_) => self.stop = Some(Next::End { early: self.is_short() }),
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    // Only Ogg marks its last page.
                    self.stop = Some(Next::End { early: self.container == Container::Ogg || self.is_short() });
                }
                Err(Error::ResetRequired) => (self.stop, self.seeking) = (Some(Next::Link), Seeking::Never),
                Err(error) => return Err(cause(error)),
            }
        }
        Ok(&mut self.ahead)
    }

    fn take(&mut self, packet: Packet) {
        self.latest = self.latest.max(packet.pts.saturating_add(packet.dur));
        if Some(packet.track_id) == self.track_id {
            self.ahead.push_back(packet);
        } else {
            self.earliest_of_others = self.earliest_of_others.into_iter().chain([packet.pts]).min();
        }
    }

    /// Matroska states no track's length, only that of the longest.
    fn is_short(&self) -> bool {
        let info = self.format.media_info();
        let (Container::Matroska, Some(duration), Some(tick)) = (self.container, info.duration, info.time_base) else {
            return false;
        };
        let missing_ticks = duration.get() as f64 - self.latest.get() as f64;
        missing_ticks * f64::from(tick.numer.get()) / f64::from(tick.denom.get()) > LAST_PACKET_S
    }

    pub(super) fn next(&mut self) -> Result<Next, Cause> {
        let packet = self.look_ahead(1)?.pop_front();
        Ok(packet.map(Next::Packet).or_else(|| self.stop.take()).expect("looking ahead gives a packet or a stop"))
    }

    /// Moves to `time` or shortly before it, and says whether it could.
    pub(super) fn seek(&mut self, time: Timestamp) -> Result<bool, Cause> {
        let Some(track_id) = self.track_id.filter(|_| self.seeking != Seeking::Never) else { return Ok(false) };
        if self.seeking == Seeking::PassPackets {
            while self.look_ahead(2)?.get(1).is_some_and(|second| second.pts <= time) {
                self.ahead.pop_front();
            }
            return Ok(true);
        }
        if let Some(part) = &self.part
            && !part.can_jump()?
        {
            return Ok(false);
        }
        self.ahead.clear();
        self.stop = match self.format.seek(SeekMode::Accurate, SeekTo::Timestamp { ts: time, track_id }) {
            Ok(_) => None,
            Err(Error::SeekError(SeekErrorKind::OutOfRange)) => Some(Next::End { early: false }),
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => Some(Next::End { early: false }),
            Err(error) => return Err(cause(error)),
        };
        Ok(true)
    }

    /// After the end, the bytes of a file that was joined on.
    pub(super) fn next_part(&mut self) -> Option<Input> {
        self.part.take()?.into_rest()
    }
}
