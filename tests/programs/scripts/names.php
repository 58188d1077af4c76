<?php
// places.php includes this.

$counter = new class {
  public function count(): void {
    array_map(function () { eval('spin();'); }, [1]);
  }
};
$counter->count();
