! SPDX-License-Identifier: MIT
! A stencil whose scratch arrays, half a megabyte each, are on the stacks of OpenMP threads.
module stencil
contains
  function relax(n, seed) result(total)
    integer, intent(in) :: n, seed
    real(8) :: total, grid(n, n)
    integer :: i

    grid = seed
    do i = 1, 20
      call sweep(n, grid)
    end do
    total = sum(grid)
  end function

  subroutine sweep(n, grid)
    integer, intent(in) :: n
    real(8), intent(inout) :: grid(n, n)
    real(8) :: next(n, n)

    next = (cshift(grid, 1, 1) + cshift(grid, -1, 2)) / 2
    grid = sin(next)
  end subroutine
end module

program arrays
  use stencil
  implicit none
  real(8) :: total = 0
  integer :: i

  !$omp parallel do reduction(+:total) num_threads(2)
  do i = 1, 80
    total = total + relax(256, i)
  end do
  print *, total
end program
