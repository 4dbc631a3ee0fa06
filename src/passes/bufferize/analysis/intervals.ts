export interface Interval {
  readonly start: number;
  /** Inclusive. */
  readonly end: number;
}

/** How many items of a list in falling order start after `position`. */
function countAfter(list: readonly Interval[], position: number): number {
  let low = 0;
  for (let high = list.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (list[middle].start > position) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Finds the intervals that overlap another. It keeps a sorted list for each power of two of length. */
export class Intervals<Item extends Interval> {
  readonly items: Item[] = [];
  private readonly byLength = new Map<number, Item[]>();

  add(item: Item): void {
    this.items.push(item);
    const bound = 2 ** (32 - Math.clz32(item.end - item.start));
    const list = this.byLength.get(bound);
    // The order falls because programs are analyzed from their end, so most items go last.
    if (list) list.splice(countAfter(list, item.start - 1), 0, item);
    else this.byLength.set(bound, [item]);
  }

  someOverlapping({ start, end }: Interval, test: (item: Item) => boolean): boolean {
    for (const [bound, list] of this.byLength)
      for (let i = countAfter(list, end); i < list.length && list[i].start > start - bound; i++)
        if (list[i].end >= start && test(list[i])) return true;
    return false;
  }
}
