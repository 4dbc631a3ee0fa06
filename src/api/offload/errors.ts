import { DiagnosticError, type Note } from "../../ir/diagnostics.ts";
import {
  CallSiteLocation,
  FileLocation,
  type FilePosition,
  FusedLocation,
  type Location,
  NameLocation,
  unknownLocation,
} from "../../ir/location.ts";
import type { Source } from "../../ir/source.ts";
import { UsageError } from "../../rewrite/pass.ts";
import type { ErrorCodec } from "../../runtime/worker-link.ts";
import { allNotes } from "../../syntax/format-diagnostic.ts";

type PlainLocation =
  | { readonly name: string; readonly child: PlainLocation }
  | { readonly callee: PlainLocation; readonly caller: PlainLocation }
  | { readonly parts: readonly PlainLocation[] }
  | (Omit<FilePosition, "source"> & { readonly isInInput: boolean })
  | undefined;

/** A message and its place. A note with no place of its own has the diagnostic's. */
type PlainNote = [message: string, location?: PlainLocation];

type PlainError = { error: PlainNote; notes: PlainNote[] } | { usage: string } | { other: unknown };

function packLocation(location: Location): PlainLocation {
  if (location instanceof NameLocation) return { name: location.name, child: packLocation(location.child) };
  if (location instanceof FusedLocation) return { parts: location.parts.map(packLocation) };
  if (location instanceof CallSiteLocation)
    return { callee: packLocation(location.callee), caller: packLocation(location.caller) };
  const at = location.position;
  return at && { file: at.file, line: at.line, column: at.column, isInInput: at.source !== undefined };
}

function unpackLocation(plain: PlainLocation, source: Source | undefined): Location {
  const unpack = (nested: PlainLocation): Location => unpackLocation(nested, source);
  if (!plain) return unknownLocation;
  if ("name" in plain) return new NameLocation(plain.name, unpack(plain.child));
  if ("parts" in plain) return new FusedLocation(plain.parts.map(unpack));
  if ("callee" in plain) return new CallSiteLocation(unpack(plain.callee), unpack(plain.caller));
  const { isInInput, ...position } = plain;
  return new FileLocation({ ...position, source: isInInput ? source : undefined });
}

const packNote = ({ message, location }: Note): PlainNote => (location ? [message, packLocation(location)] : [message]);

/** An op cannot leave its thread, so it arrives as a note. `sourceOf` lets a diagnostic show the input's lines. */
export function compilerErrors(sourceOf?: () => Source | undefined): ErrorCodec<PlainError> {
  return {
    pack(error): PlainError {
      if (error instanceof UsageError) return { usage: error.message };
      if (!(error instanceof DiagnosticError)) return { other: error };
      return { error: packNote(error.diagnostic), notes: allNotes(error.diagnostic).map(packNote) };
    },
    unpack(plain): unknown {
      if ("other" in plain) return plain.other;
      if ("usage" in plain) return new UsageError(plain.usage);
      const source = sourceOf?.();
      const notes = plain.notes.map(([message, ...place]) => ({
        message,
        location: place.length > 0 ? unpackLocation(place[0], source) : undefined,
      }));
      const [message, location] = plain.error;
      return new DiagnosticError({ severity: "error", message, location: unpackLocation(location, source), notes });
    },
  };
}
