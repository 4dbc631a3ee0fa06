import type { VNode } from "preact";
import { useRef } from "preact/hooks";

interface Props {
  readonly label: string;
  readonly accept: string;
  readonly multiple?: boolean;
  onPick(files: readonly File[]): void;
}

export function FilePicker({ label, accept, multiple, onPick }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <input
        ref={input}
        type="file"
        accept={accept}
        multiple={multiple}
        hidden
        onChange={({ currentTarget }): void => {
          onPick([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
      <button type="button" onClick={(): void => input.current?.click()}>
        {label}
      </button>
    </>
  );
}
